//! Columns that queries see differently from how they are stored: as hexadecimal text, or with
//! NULL for the empty string.
//!
//! A filter on a hexadecimal column converts its literals and not the column, so indexes apply.

use nitrox_language::{Arena, Error, Expr, Literal, Result, Type};
use uuid::Uuid;

use crate::catalog::{Column, Storage};
use crate::conditions::Comparison;
use crate::context::Planner;
use crate::validate::Draft;

pub(super) fn apply<'a>(planner: &Planner<'a>, storage: &Storage<'a>, draft: &mut Draft<'a>) -> Result<()> {
    let arena = planner.arena;
    let shown = |node| column_of(storage, node).map(|column| show(arena, column, node));
    draft.clauses.map_outputs(|expr| expr.transform_down(arena, &mut |node| Ok(shown(node))))?;
    draft.clauses.map_filter(|condition| {
        condition.transform_down(arena, &mut |node| Ok(on_stored(arena, storage, node)?.or_else(|| shown(node))))
    })
}

fn column_of<'a>(storage: &Storage<'a>, node: Expr<'_>) -> Option<&'a Column<'a>> {
    let Expr::Column(name) = node else { return None };
    storage.column(name).filter(|column| column.hex || column.empty_is_null)
}

fn show<'a>(arena: &'a Arena, column: &Column<'a>, stored: Expr<'a>) -> Expr<'a> {
    if column.empty_is_null {
        return arena.call("nullIf", &[stored, Expr::string("")]);
    }
    match column.ty.bare() {
        Type::UInt(bits) => {
            let digits = arena.call("lower", &[arena.call("hex", &[stored])]);
            arena.call("leftPad", &[digits, Expr::int(bits / 4), Expr::string("0")])
        }
        _ => {
            let dashed = arena.call("toString", &[stored]);
            arena.call("replaceAll", &[dashed, Expr::string("-"), Expr::string("")])
        }
    }
}

/// The same condition on the stored value, if it tests a hexadecimal column against literals.
fn on_stored<'a>(arena: &'a Arena, storage: &Storage<'a>, node: Expr<'a>) -> Result<Option<Expr<'a>>> {
    let hex = |expr| column_of(storage, expr).filter(|column| column.hex);
    if let Some(("isNull" | "isNotNull", &[subject])) = node.call() {
        return Ok(hex(subject).map(|_| node));
    }
    let Some(mut comparison) = Comparison::of(node) else { return Ok(None) };
    let is_equality = matches!(comparison.operator, "equals" | "notEquals");
    if is_equality && comparison.left.as_str().is_some() {
        std::mem::swap(&mut comparison.left, &mut comparison.right);
    }
    let Comparison { operator, left, right } = comparison;
    let Some(column) = hex(left) else { return Ok(None) };
    let is_text = |operand: &Expr<'_>| matches!(operand, Expr::Literal(Literal::String(_) | Literal::Null));
    if comparison.is_pattern() || !comparison.operands().iter().all(is_text) {
        return Ok(None);
    }
    if column.ty.bare() == Type::Uuid && !is_equality && !comparison.is_membership() {
        // ClickHouse orders UUIDs by their second half, so ordering compares the text.
        let dashless = right.as_str().map_or(right, |text| Expr::string(arena.text(&text.replace('-', ""))));
        return Ok(Some(arena.call(operator, &[show(arena, column, left), dashless])));
    }
    let right = right.transform_down(arena, &mut |literal| {
        literal.as_str().map(|text| stored_value(arena, column, text)).transpose()
    })?;
    Ok(Some(arena.call(operator, &[left, right])))
}

fn stored_value<'a>(arena: &'a Arena, column: &Column<'a>, text: &str) -> Result<Expr<'a>> {
    let (value, message, form) = if column.ty.bare() == Type::Uuid {
        let dashed = |uuid: Uuid| arena.text(uuid.hyphenated().encode_lower(&mut Uuid::encode_buffer()));
        let value = Uuid::try_parse(text).ok().map(|uuid| Expr::string(dashed(uuid)));
        (value, "Not a valid UUID string", "32 hexadecimal digits, with or without dashes")
    } else {
        let value = u64::from_str_radix(text, 16).ok().map(Expr::int);
        (value, "Invalid hexint", "up to 16 hexadecimal digits")
    };
    value.ok_or_else(|| Error::new(message).at(text).hint(format!("`{}` holds {form}", column.name)))
}
