//! Columns that queries see differently from how they are stored: as hexadecimal text, or with
//! NULL for the empty string.
//!
//! A filter on a hexadecimal column converts its literals and not the column, so indexes apply.

use nitrox_language::{Arena, Error, Expr, Literal, Result, Type};
use uuid::Uuid;

use super::is_joined;
use crate::catalog::{Column, Storage};
use crate::conditions::Comparison;
use crate::context::Planner;
use crate::validate::Draft;

pub(super) fn apply<'a>(planner: &Planner<'a>, storage: &Storage<'a>, draft: &mut Draft<'a>) -> Result<()> {
    if !storage.properties.presentation {
        return Ok(());
    }
    let (arena, joined) = (planner.arena, draft.clauses.array_join.clone());
    let presented = |node| presented(storage, &joined, node);
    let shown = |node| presented(node).map(|column| show(arena, column, node));
    draft.clauses.map_outputs(|expr| expr.transform_down(arena, &mut |node| Ok(shown(node))))?;
    draft.clauses.map_filter(|condition| {
        condition.transform_down(arena, &mut |node| Ok(on_stored(arena, &presented, node)?.or_else(|| shown(node))))
    })
}

/// A column that needs presenting.
#[derive(Clone, Copy)]
struct Presented<'a> {
    column: &'a Column<'a>,
    /// Whether this is a whole array, and not one value or one item.
    is_array: bool,
}

impl<'a> Presented<'a> {
    fn scalar(self) -> Type<'a> {
        self.column.ty.item().unwrap_or(self.column.ty).bare()
    }
}

/// `joined` are the columns of `ARRAY JOIN`.
fn presented<'a>(storage: &Storage<'a>, joined: &[Expr<'a>], node: Expr<'a>) -> Option<Presented<'a>> {
    let (node, is_item) = if let Some(("arrayJoin", &[array])) = node.call() { (array, true) } else { (node, false) };
    let column = storage.column_of(node).filter(|column| column.hex || column.empty_is_null)?;
    Some(Presented { column, is_array: column.ty.item().is_some() && !is_item && !is_joined(node, joined) })
}

fn show<'a>(arena: &'a Arena, presented: Presented<'a>, stored: Expr<'a>) -> Expr<'a> {
    let digits = || arena.call("lower", &[arena.call("hex", &[stored])]);
    match presented.scalar() {
        _ if presented.column.empty_is_null => arena.call("nullIf", &[stored, Expr::string("")]),
        _ if presented.is_array => {
            let item = show(arena, Presented { is_array: false, ..presented }, Expr::Variable(ITEM));
            arena.call("arrayMap", &[arena.lambda(&[ITEM], item), stored])
        }
        // The items of an array are not padded.
        Type::UInt(bits) if presented.column.ty.item().is_none() => {
            arena.call("leftPad", &[digits(), Expr::int(bits / 4), Expr::string("0")])
        }
        _ => digits(),
    }
}

const ITEM: &str = "`stored";

/// The same condition on the stored value, if it tests a hexadecimal column against literals.
fn on_stored<'a>(
    arena: &'a Arena,
    presented: &dyn Fn(Expr<'a>) -> Option<Presented<'a>>,
    node: Expr<'a>,
) -> Result<Option<Expr<'a>>> {
    let hex = |expr, is_array| presented(expr).filter(|found| found.column.hex && found.is_array == is_array);
    match node.call() {
        Some(("isNull" | "isNotNull", &[subject])) => return Ok(hex(subject, false).map(|_| node)),
        Some(("has", &[array, item])) if let Some((column, text)) = hex(array, true).zip(item.as_str()) => {
            return Ok(Some(arena.call("has", &[array, stored_value(arena, column, text)?])));
        }
        _ => {}
    }
    let Some(mut comparison) = Comparison::of(node) else { return Ok(None) };
    let is_equality = matches!(comparison.operator, "equals" | "notEquals");
    if is_equality && comparison.left.as_str().is_some() {
        std::mem::swap(&mut comparison.left, &mut comparison.right);
    }
    let Comparison { operator, left, right } = comparison;
    let Some(column) = hex(left, false) else { return Ok(None) };
    let is_text = |operand: &Expr<'_>| matches!(operand, Expr::Literal(Literal::String(_) | Literal::Null));
    if comparison.is_pattern() || !comparison.operands().iter().all(is_text) {
        return Ok(None);
    }
    if column.scalar() == Type::Uuid && !is_equality && !comparison.is_membership() {
        // ClickHouse orders UUIDs by their second half, so ordering compares the text.
        let dashless = right.as_str().map_or(right, |text| Expr::string(arena.text(&text.replace('-', ""))));
        return Ok(Some(arena.call(operator, &[show(arena, column, left), dashless])));
    }
    let right = right.map_strings(arena, &|text| stored_value(arena, column, text))?;
    Ok(Some(arena.call(operator, &[left, right])))
}

fn stored_value<'a>(arena: &'a Arena, presented: Presented<'a>, text: &str) -> Result<Expr<'a>> {
    let (value, message, form) = if presented.scalar() == Type::Uuid {
        let dashed = |uuid: Uuid| arena.text(uuid.hyphenated().encode_lower(&mut Uuid::encode_buffer()));
        let value = Uuid::try_parse(text).ok().map(|uuid| Expr::string(dashed(uuid)));
        (value, "Not a valid UUID string", "32 hexadecimal digits, with or without dashes")
    } else {
        let value = u64::from_str_radix(text, 16).ok().map(Expr::int);
        (value, "Invalid hexint", "up to 16 hexadecimal digits")
    };
    value.ok_or_else(|| Error::new(message).at(text).hint(format!("`{}` holds {form}", presented.column.name)))
}
