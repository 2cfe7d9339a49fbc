//! Replacements: the storage must be able to hold new versions of rows, and the hook must name its columns.

use nitrox_language::{Error, Type, did_you_mean};
use nitrox_planner::catalog::{Engine, Replaceable};

use super::Checker;
use super::expression::is_stand_in;
use super::storage::{Checked, lineage};
use crate::decoder::{Callee, Function, Replacer};
use crate::source::File;

pub(super) fn check<'a>(
    cx: Checker<'a>,
    storages: &[Checked<'a>],
    functions: &[Function<'a>],
    index: usize,
) -> Option<Replacer<'a>> {
    let checked @ Checked { storage, definition, .. } = &storages[index];
    let (at, rules) = (definition.at().key("replacements"), &definition.spec.message.rules);
    let rule = rules.iter().position(|rule| rule.replacement_if.is_some());
    let Some(spec) = &definition.spec.replacements else {
        let at = definition.at().key("message").key("rules").item(rule?);
        at.fail("nothing would apply these messages: the storage needs `replacements`");
        return None;
    };
    if rule.is_none() {
        at.name().fail("no message is a replacement: `message.rules` needs a `replacement_if`");
    }
    if !matches!(storage.table.engine, Engine::Replacing(_)) {
        at.name().fail("only a `ReplacingMergeTree` can have its rows replaced");
    }
    let is_rollup = |other: &usize| storages[*other].storage.rollup.is_some();
    for rollup in
        (0..storages.len()).filter(|other| is_rollup(other) && lineage(storages, *other).any(|up| up == index))
    {
        at.name().fail(format!("the rollup `{}` would count every version of a row", storages[rollup].storage.name));
    }

    let check_column = |key, name: &'a str, takes_text: bool, expected| {
        let Some(column) = at.key(key).check(name, checked.scope(cx).column(name)) else { return };
        let fits = column.ty.is_integer() || takes_text && column.ty.bare() == Type::String;
        if !is_stand_in(column.ty) && (!fits || column.hex || column.ty.is_nullable()) {
            at.key(key).fail(format!("`{name}` must be {expected}, and never null"));
        }
    };
    check_column("tenant", &spec.tenant, true, "an integer or a `String`");
    spec.retire.iter().for_each(|name| check_column("retire", name, false, "an integer"));

    let hooks = || functions.iter().filter(|function| function.callee != Callee::Builtin && function.arity == 1);
    let Some(&hook @ Function { callee: Callee::Hook(file), .. }) = hooks().find(|hook| hook.name == spec.hook) else {
        let hint = did_you_mean(&spec.hook, hooks().map(|hook| hook.name));
        at.key("hook").report(Error::new(format!("there is no hook `{}` that takes one value", spec.hook)).hint(hint));
        return None;
    };
    check_column_names(cx, &cx.sources.hooks[file], checked);
    let default_group = || cx.format(format_args!("nitrox-{}-replacer", storage.name));
    Some(Replacer {
        of: Replaceable { table: storage.table.name, tenant: &spec.tenant, retire: spec.retire.as_deref() },
        hook,
        topic: spec.topic.as_deref(),
        consumer_group: spec.consumer_group.as_deref().unwrap_or_else(default_group),
    })
}

/// Checks each `column("name")` in the hook's file.
fn check_column_names<'a>(cx: Checker<'a>, file: &File, checked: &Checked<'a>) {
    const CALL: &str = "column(\"";
    for (at, _) in file.text.match_indices(CALL) {
        let (is_other_function, start) =
            (file.text[..at].ends_with(|c: char| c.is_alphanumeric() || "_.".contains(c)), at + CALL.len());
        let name = file.text[start..].split('"').next().unwrap_or_default();
        if let (false, Err(error)) = (is_other_function, checked.scope(cx).column(name)) {
            file.report(start..start + name.len(), &error);
        }
    }
}
