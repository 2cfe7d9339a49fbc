//! `tags[k]` becomes the value at the first place where the keys hold `k`.

use nitrox_language::{Arena, Error, Expr, Result, Subscript, Type};

use crate::catalog::Storage;
use crate::context::Planner;
use crate::validate::Draft;

pub(super) fn apply<'a>(planner: &Planner<'a>, storage: &Storage<'a>, draft: &mut Draft<'a>) -> Result<()> {
    draft.clauses.map(|expr| lower(planner.arena, storage, expr))
}

pub(crate) fn lower<'a>(arena: &'a Arena, storage: &Storage<'a>, expr: Expr<'a>) -> Result<Expr<'a>> {
    expr.transform_down(arena, &mut |node| {
        let Expr::Subscript(subscript) = node else { return Ok(None) };
        let Some(column) = storage.column(subscript.column) else { return Ok(None) };
        let (whole, key) = (Expr::Column(column.name), key(column.ty, subscript)?);
        let (value, is_there) = if matches!(column.ty, Type::Map(..)) {
            (arena.call("arrayElement", &[whole, key]), arena.call("mapContains", &[whole, key]))
        } else {
            let arrays = ["key", "value"].map(|part| array(arena, column.name, part));
            (value_at(arena, arrays, key), arena.call("has", &[arrays[0], key]))
        };
        Ok(Some(if column.absent_is_null { arena.call("if", &[is_there, value, Expr::NULL]) } else { value }))
    })
}

/// The key of a subscript of a column of type `ty`, as a literal.
pub(crate) fn key<'a>(ty: Type<'_>, subscript: &Subscript<'a>) -> Result<Expr<'a>> {
    if !ty.keyed().is_some_and(|(key, _)| key.is_integer()) {
        return Ok(Expr::string(subscript.key));
    }
    let number = subscript.key.parse::<i128>().ok().filter(|number| number.unsigned_abs() <= u64::MAX.into());
    number
        .map(Expr::int)
        .ok_or_else(|| Error::new(format!("the keys of `{}` are integers", subscript.column)).at(subscript.key))
}

pub(crate) fn value_at<'a>(arena: &'a Arena, [keys, values]: [Expr<'a>; 2], key: Expr<'a>) -> Expr<'a> {
    arena.call("arrayElement", &[values, arena.call("indexOf", &[keys, key])])
}

/// One array of a nested column.
pub(crate) fn array<'a>(arena: &'a Arena, column: &str, part: &str) -> Expr<'a> {
    Expr::Column(arena.text(&[column, ".", part].concat()))
}
