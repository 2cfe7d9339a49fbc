//! A rollup's aggregates. Counts and sums are stored as numbers that add up, and all others as states.

use nitrox_language::functions::{self, Kind};
use nitrox_language::{Call, Error, Expr, Result, Type};
use nitrox_planner::catalog::{Derived, State};
use nitrox_planner::sql::Printer;

use super::source::{Filling, Source};
use crate::check::{expression, inference};

pub(super) struct Measure<'a> {
    pub(super) derived: Derived<'a>,
    pub(super) state: Option<State<'a>>,
    pub(super) ty: Type<'a>,
}

/// `written` is the column's type, if its definition gives one.
pub(super) fn check<'a>(
    source: &Source<'a>,
    column: &'a str,
    from: Filling<'a>,
    written: Option<Type<'a>>,
    only_states: bool,
) -> Result<Measure<'a>> {
    let arena = source.scope.cx.arena;
    let (Expr::Call(call), true) = (from.expanded, functions::is(from.expanded, Kind::Aggregate)) else {
        return Err(Error::new("the values of this column could not be merged when rows do")
            .near(from.named)
            .hint("a measure is one aggregate; work on its result in a column of the entity".to_owned()));
    };
    if call.name.ends_with("State") || call.name.ends_with("Merge") {
        return Err(Error::new("name the aggregate itself: its state is kept and merged for you").near(from.named));
    }
    let (call, inherited) = merge_of_source(source, call)?;
    let is_sum = matches!((call.name, call.args), ("count", []) | ("countIf" | "sum", [_]) | ("sumIf", [_, _]));
    if is_sum && !only_states && !matches!(written, Some(Type::State(..))) {
        let derived =
            Derived { column, from: Expr::Call(call), read: Some(arena.call("sum", &[Expr::Column(column)])) };
        return Ok(Measure { derived, state: None, ty: sum_type(source, call, written)? });
    }

    let named_args = if let Expr::Call(named) = from.named { named.args } else { call.args };
    let state = State { column, call, named_args };
    let derived = Derived { column, from: Expr::Call(call), read: state.merge(arena, call, None) };
    let ty = match (inherited.or_else(|| state_type(source, call)), written) {
        (Some(derived), Some(written @ Type::State(..))) if derived != written => {
            return Err(Error::new(format!("the state of this is {derived}")).hint("leave the `type` out".to_owned()));
        }
        (Some(ty), _) => ty,
        (_, Some(ty @ Type::State(function, args)))
            if function.split('(').next() == Some(call.name) && args.len() == call.args.len() =>
        {
            ty
        }
        _ => {
            let known =
                |arg: &Expr<'a>| source.scope.infer(*arg).map_or("<type>".to_owned(), |ty| ty.decoded().to_string());
            let args: Vec<_> = call.args.iter().map(known).collect();
            let hint = format!(
                "give the column the `type` `AggregateFunction({}, {})`",
                function(source, call),
                args.join(", ")
            );
            return Err(Error::new("the types of this aggregate's arguments cannot be told").hint(hint));
        }
    };
    Ok(Measure { derived, state: Some(state), ty })
}

/// Over a rollup, an aggregate merges one of its measures. Returns the call that does, and the type
/// of that measure if it is a state.
fn merge_of_source<'a>(source: &Source<'a>, call: &'a Call<'a>) -> Result<(&'a Call<'a>, Option<Type<'a>>)> {
    let Some(rollup) = source.rollup else {
        check_count(call)?;
        return call.args.iter().try_for_each(|arg| source.check_row(*arg)).map(|()| (call, None));
    };
    let measure = call.args.first().and_then(|first| source.measure(*first));
    call.args.iter().skip(1).try_for_each(|arg| source.check_row(*arg))?;
    let state = rollup.states.iter().find(|state| Some(state.column) == measure.map(|measure| measure.column));
    match (measure.map(|measure| measure.read), state) {
        (Some(_), None) if matches!(call.name, "sum" | "sumIf") => check_count(call).map(|()| (call, None)),
        (Some(Some(Expr::Call(merge))), Some(state))
            if call.args.len() == 1 && call.name == state.call.name.trim_end_matches("Merge") =>
        {
            Ok((merge, source.scope.type_of(call.args[0])))
        }
        _ => Err(Error::new("the source is a rollup, whose rows are partial aggregates").near(Expr::Call(call)).hint(
            "take the `sum` of one of its counts or sums, or repeat another measure's aggregate on it".to_owned(),
        )),
    }
}

fn sum_type<'a>(source: &Source<'a>, call: &Call<'a>, written: Option<Type<'a>>) -> Result<Type<'a>> {
    let summed = call.args.first().filter(|_| call.name.starts_with("sum"));
    let expected = match summed.map(|value| (value, source.scope.infer(*value))) {
        None => Some(Type::UInt(64)),
        Some((value, Some(ty))) if ty.is_nullable() => {
            return Err(Error::new("a sum of nullable values can be NULL, which cannot be added up")
                .near(*value)
                .hint("sum `ifNull(..., 0)`".to_owned()));
        }
        // Of a value of unknown type, only the width can be checked.
        Some((_, ty)) => ty.or(written).and_then(inference::sum_of),
    };
    match (expected, written) {
        (Some(expected), _) if written.is_none_or(|written| written == expected) => Ok(expected),
        (_, Some(written)) => Err(Error::new(format!("a column of type {written} could overflow or round this"))
            .hint(expected.map(|expected| format!("make it {expected}")))),
        _ => Err(Error::new("the type of this sum cannot be told").hint("give the column a `type`".to_owned())),
    }
}

fn state_type<'a>(source: &Source<'a>, call: &Call<'a>) -> Option<Type<'a>> {
    let args: Vec<_> =
        call.args.iter().map(|arg| source.scope.infer(*arg).map(Type::decoded)).collect::<Option<_>>()?;
    Some(Type::State(function(source, call), source.scope.cx.arena.slice(&args)))
}

/// The aggregate with any parameters, as a type spells it.
fn function<'a>(source: &Source<'a>, call: &Call<'a>) -> &'a str {
    let arena = source.scope.cx.arena;
    let spelled = |parameters| arena.text(&Printer::default().expr(arena.call(call.name, parameters)).finish());
    call.parameters.map_or(call.name, spelled)
}

/// For the commonest aggregates.
fn check_count(call: &Call<'_>) -> Result<()> {
    let plain = call.name.strip_suffix("If");
    let wanted = usize::from(plain.is_some())
        + match plain.unwrap_or(call.name) {
            "sum" | "avg" | "min" | "max" | "any" | "quantile" | "quantiles" => 1,
            "argMin" | "argMax" => 2,
            _ => return Ok(()),
        };
    if call.args.len() == wanted { Ok(()) } else { Err(expression::wrong_count(call.name, wanted, call.args.len())) }
}
