//! An expression that fails on a value tells its author that the value exists. So a tenant's conditions stand
//! alone in `PREWHERE`, and ClickHouse drops other rows before it works out anything else. That leaves two ways
//! for an expression to meet other tenants' values:
//!
//! - To skip parts and granules, conditions are tried on the values in indexes. Those that could fail are made
//!   opaque, so that no index is asked and they are not moved into a subquery.
//! - A function of a `LowCardinality` column runs on its whole dictionary, which outlasts the filter. Such
//!   columns are first cast to plain ones.

use nitrox_language::functions::{self, Kind};
use nitrox_language::{Arena, Clauses, Expr, Result, Type};

use crate::catalog::Storage;
use crate::logical::is_joined;

/// Whether these fail depends on the types of their arguments, and never on the values.
const TOTAL: &[&str] = &[
    "and",
    "or",
    "not",
    "equals",
    "notEquals",
    "less",
    "lessOrEquals",
    "greater",
    "greaterOrEquals",
    "in",
    "notIn",
    "isNull",
    "isNotNull",
    "ifNull",
    "nullIf",
    "tuple",
    "array",
    "has",
    "hasAny",
    "indexOf",
    "arrayElement",
    "arrayJoin",
    "cityHash64",
    "lower",
    "hex",
    "toStartOfMinute",
    "toStartOfHour",
];

/// For a read of `storage`.
pub(crate) fn read<'a>(arena: &'a Arena, storage: &Storage<'a>, clauses: &mut Clauses<'a>) -> Result<()> {
    let joined = clauses.array_join.clone();
    clauses.map_filter(|condition| match can_fail(condition) {
        true => decoded(arena, storage, &joined, condition).map(|condition| opaque(arena, condition)),
        false => Ok(condition),
    })?;
    if clauses.outputs().any(can_fail_on_rows) {
        outputs(arena, storage, clauses)?;
    }
    clauses.having.iter_mut().for_each(|condition| *condition = opaque(arena, *condition));
    Ok(())
}

/// Also for any read whose result another query takes.
pub(crate) fn outputs<'a>(arena: &'a Arena, storage: &Storage<'a>, clauses: &mut Clauses<'a>) -> Result<()> {
    let joined = clauses.array_join.clone();
    clauses.map_outputs(|expr| decoded(arena, storage, &joined, expr))
}

/// For a query over subqueries, whose columns may stand for any expression.
pub(crate) fn over<'a>(arena: &'a Arena, clauses: &mut Clauses<'a>) {
    clauses.filter.iter_mut().chain(&mut clauses.having).for_each(|condition| *condition = opaque(arena, *condition));
}

fn can_fail(expr: Expr<'_>) -> bool {
    expr.any(&|node| !is_total(node))
}

/// An aggregate takes only rows that passed the filter, and what is worked out from it sees no more.
fn can_fail_on_rows(expr: Expr<'_>) -> bool {
    fn reads_rows(expr: Expr<'_>) -> bool {
        expr.column().is_some() || !functions::is(expr, Kind::Aggregate) && expr.children().any(reads_rows)
    }
    expr.any(&|node| !is_total(node) && reads_rows(node))
}

fn is_total(node: Expr<'_>) -> bool {
    match (node, node.call()) {
        (_, Some(("like" | "notLike", [_, pattern]))) => pattern.as_str().is_some_and(|text| !text.contains('\\')),
        (Expr::Call(call), _) => TOTAL.contains(&call.name),
        _ => true,
    }
}

/// The same condition, as one that ClickHouse can only try on the rows that reach it.
fn opaque<'a>(arena: &'a Arena, condition: Expr<'a>) -> Expr<'a> {
    arena.call("if", &[arena.call("greater", &[arena.call("blockSize", &[]), Expr::int(0)]), condition, Expr::int(0)])
}

fn decoded<'a>(arena: &'a Arena, storage: &Storage<'a>, joined: &[Expr<'a>], expr: Expr<'a>) -> Result<Expr<'a>> {
    expr.transform_down(arena, &mut |node| {
        let Some(column) = storage.column_of(node).filter(|column| has_dictionary(column.ty)) else { return Ok(None) };
        let ty = Expr::string(arena.text(&plain(column.ty, is_joined(node, joined))));
        Ok(Some(arena.call("CAST", &[node, ty])))
    })
}

fn has_dictionary(ty: Type<'_>) -> bool {
    match ty {
        Type::LowCardinality(_) => true,
        Type::Array(item) => has_dictionary(*item),
        Type::Map(key, value) => has_dictionary(*key) || has_dictionary(*value),
        Type::Tuple(items) => items.iter().copied().any(has_dictionary),
        Type::Nested(fields) => fields.iter().any(|(_, ty)| has_dictionary(*ty)),
        _ => false,
    }
}

/// The name of `ty` without dictionaries or, if `is_joined`, of one of its items.
fn plain(ty: Type<'_>, is_joined: bool) -> String {
    let inner = |ty: &Type<'_>| plain(*ty, false);
    let item = match ty {
        Type::Array(item) => inner(item),
        Type::Nested(fields) => {
            let fields: Vec<_> = fields.iter().map(|(name, ty)| format!("{name} {}", inner(ty))).collect();
            format!("Tuple({})", fields.join(", "))
        }
        Type::Map(key, value) if is_joined => format!("Tuple(keys {}, values {})", inner(key), inner(value)),
        Type::Map(key, value) => return format!("Map({}, {})", inner(key), inner(value)),
        Type::Tuple(items) => return format!("Tuple({})", items.iter().map(inner).collect::<Vec<_>>().join(", ")),
        other => return other.decoded().to_string(),
    };
    if is_joined { item } else { format!("Array({item})") }
}
