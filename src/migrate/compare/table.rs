//! The steps for a table that exists: its keys, TTL, indexes and settings.

use anyhow::Result;
use nitrox_language::{Arena, Expr};
use nitrox_planner::sql::alter::Alter;

use super::Pair;
use super::loss::Life;
use crate::migrate::live::Live;
use crate::migrate::shape::{Index, Shape};
use crate::migrate::step::Step;
use crate::migrate::syntax::Term;
use crate::migrate::{deduplication, pause};

pub(super) const NEW_TABLE: &str =
    "give the storage another `table.name`, migrate, and copy the rows with INSERT ... SELECT";
/// Settings that ClickHouse takes only when a table is created.
const FIXED: [&str; 3] = ["index_granularity", "index_granularity_bytes", "enable_mixed_granularity_parts"];

/// One table's comparison.
pub(super) struct Changes<'c, 'a, 'l> {
    pub(super) arena: &'l Arena,
    pub(super) live: &'c Live<'c>,
    pub(super) pairs: &'c [Pair<'a, 'l>],
    pub(super) pair: &'c Pair<'a, 'l>,
    pub(super) have: &'c Shape<'l>,
    pub(super) name: &'l str,
    pub(super) is_adopted: bool,
    pub(super) steps: Vec<Step<'a>>,
}

pub(super) fn steps<'a: 'l, 'l>(
    arena: &'l Arena,
    live: &Live<'_>,
    pairs: &[Pair<'a, 'l>],
    pair: &Pair<'a, 'l>,
    have: &Shape<'l>,
) -> Result<Vec<Step<'a>>> {
    let (name, is_adopted) = (pair.table.name, pair.mark.is_none());
    let mut changes = Changes { arena, live, pairs, pair, have, name, is_adopted, steps: Vec::new() };
    if !changes.engine() {
        return Ok(changes.steps);
    }
    let grows_key = changes.keys();
    let dropped = changes.drop_indexes();
    changes.rename_columns();
    changes.add_columns(grows_key)?;
    changes.modify_columns()?;
    if have.ttl != pair.want.ttl {
        changes.ttl(name, have.ttl, pair.want.ttl, Alter(name).ttl(pair.table.ttl));
    }
    changes.drop_columns();
    changes.add_indexes(&dropped);
    changes.settings();
    Ok(changes.steps)
}

impl<'a: 'l, 'l> Changes<'_, 'a, 'l> {
    /// A step that an adopted table can do without.
    pub(super) fn offer(&mut self, kind: &str, object: &str, step: Step<'a>) {
        self.steps.push(step.named(format!("{kind}:{object}")).optional(self.is_adopted));
    }

    fn cannot_change(&mut self, part: &str, old: &str, new: &str, advice: &str) {
        let what = format!("change {part} of {} from {old} to {new}", self.name);
        self.steps.push(Step::impossible(what, advice.to_owned()).optional(self.is_adopted));
    }

    /// Returns false if the table is replaced as a whole.
    fn engine(&mut self) -> bool {
        let (have, want, name) = (self.have, &self.pair.want, self.name);
        if (have.engine, &have.engine_arguments) == (want.engine, &want.engine_arguments) {
            return true;
        }
        if !have.keeps_rows() && !want.keeps_rows() {
            let sql = self.pair.statement(false).replacen("CREATE TABLE IF NOT EXISTS", "CREATE OR REPLACE TABLE", 1);
            self.offer("engine", name, Step::sql(format!("replace table {name}, which only reads others"), sql));
            return self.is_adopted;
        }
        let [old, new] = [have, want].map(|shape| {
            let arguments: Vec<_> = shape.engine_arguments.iter().map(|argument| argument.text).collect();
            format!("{}({})", shape.engine, arguments.join(", "))
        });
        self.cannot_change("the engine", &old, &new, NEW_TABLE);
        true
    }

    /// Returns whether the sort key grows by new columns, which is the one change that ClickHouse makes to a key.
    fn keys(&mut self) -> bool {
        let (have, want) = (self.have, &self.pair.want);
        let is_new = |part: &Expr<'_>| {
            let column = part.column().filter(|name| have.column(name).is_none()).and_then(|name| want.column(name));
            column.is_some_and(|column| column.computed.is_none())
        };
        let added = want.order_by.items().strip_prefix(have.order_by.items());
        let grows =
            have.order_by.tree.is_some() && added.is_some_and(|added| !added.is_empty() && added.iter().all(is_new));
        let differ = |old: &Term<'_>, new: &Term<'_>| old != new && (old.tree.is_none() || old.items() != new.items());
        let keep_primary = "write the old one as `primary_key`, and `order_by` can grow";
        let sorts_otherwise = !grows && differ(&have.order_by, &want.order_by);
        for (part, old, new, advice, applies) in [
            ("the partition key", &have.partition_by, &want.partition_by, NEW_TABLE, true),
            ("the sort key", &have.order_by, &want.order_by, NEW_TABLE, !grows),
            (
                "the primary key",
                &have.primary_key,
                &want.primary_key,
                if grows { keep_primary } else { NEW_TABLE },
                !sorts_otherwise,
            ),
            ("the sampling key", &have.sample_by, &want.sample_by, NEW_TABLE, true),
        ] {
            if applies && differ(old, new) {
                self.cannot_change(part, old.text, new.text, advice);
            }
        }
        grows
    }

    /// For the TTL of the table or of a column, which has changed.
    pub(super) fn ttl(&mut self, object: &str, old: Option<Term<'_>>, new: Option<Term<'_>>, sql: String) {
        let [old_life, new_life] = [old, new].map(|ttl| ttl.and_then(|ttl| Life::of(ttl.tree?)));
        let is_longer = new.is_none() || new_life.zip(old_life).is_some_and(|(new, old)| new.outlasts(old));
        let [old, new] = [old, new].map(|ttl| ttl.map_or("none", |ttl| ttl.text));
        let step = Step::sql(format!("change the TTL of {object} from {old} to {new}"), sql);
        self.offer("ttl", object, step.losing((!is_longer).then(|| "values may expire sooner".to_owned())));
    }

    /// Drops those that have left the definition or changed, and returns their names. ClickHouse also will not
    /// change the type of an indexed column.
    fn drop_indexes(&mut self) -> Vec<&'l str> {
        let (have, want, mut dropped) = (self.have, &self.pair.want, Vec::new());
        for index in &have.indexes {
            let mut retyped =
                have.columns.iter().filter(|old| want.column(old.name).is_some_and(|new| new.ty != old.ty));
            let is_ours =
                self.pair.mark.as_ref().is_some_and(|mark| mark.indexes.iter().any(|name| name == index.name));
            let must_go = match want.indexes.iter().find(|wanted| wanted.name == index.name) {
                Some(wanted) => {
                    !self.is_adopted && !is_alike(wanted, index) || retyped.any(|old| index.expr.reads(old.name))
                }
                None => is_ours,
            };
            if must_go {
                let sql = Alter(self.name).on("DROP INDEX IF EXISTS ", index.name);
                self.steps.push(Step::sql(format!("drop index {}.{}", self.name, index.name), sql));
                dropped.push(index.name);
            }
        }
        dropped
    }

    fn add_indexes(&mut self, dropped: &[&str]) {
        let (have, pair) = (self.have, self.pair);
        for (index, wanted) in pair.table.indexes.iter().zip(&pair.want.indexes) {
            let mut kept = have.indexes.iter().filter(|found| !dropped.contains(&found.name));
            if !kept.any(|found| found.name == index.name || is_alike(wanted, found)) {
                let object = format!("{}.{}", self.name, index.name);
                let step = Step::sql(format!("add index {object}"), Alter(self.name).add_index(index));
                if dropped.contains(&index.name) { self.steps.push(step) } else { self.offer("index", &object, step) }
            }
        }
    }

    fn settings(&mut self) {
        let (have, pair, name) = (self.have, self.pair, self.name);
        let has_window = have.setting(deduplication::SETTING).is_some_and(|size| size != Expr::int(0));
        let window = deduplication::size(&pair.table, have).filter(|size| !has_window && *size != Expr::int(0));
        if window.is_some() {
            let sql = Alter(name).setting(deduplication::SETTING, window);
            self.steps.push(Step::sql(format!("give {name} a deduplication window"), sql));
        }
        for (setting, value) in &pair.want.settings {
            let is_in_hand = *setting == deduplication::SETTING && window.is_some()
                || *setting == pause::SETTING && pause::is_paused(have);
            let old = have.settings.iter().find(|(found, _)| found == setting).map(|(_, old)| old);
            if old == Some(value) || is_in_hand {
                continue;
            }
            if FIXED.contains(setting) {
                self.cannot_change(setting, old.map_or("the default", |old| old.text), value.text, NEW_TABLE);
            } else {
                let step = Step::sql(
                    format!("set {setting} of {name} to {}", value.text),
                    Alter(name).setting(setting, value.tree),
                );
                self.offer("setting", &format!("{name}.{setting}"), step);
            }
        }
    }
}

fn is_alike(one: &Index<'_>, other: &Index<'_>) -> bool {
    one.expr == other.expr && one.kind == other.kind
}
