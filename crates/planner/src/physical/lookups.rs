//! `tags[k]` becomes the value at the first place where the keys hold `k`.

use nitrox_language::{Arena, Error, Expr, Result, Type};

use crate::catalog::Storage;
use crate::context::Planner;
use crate::validate::Draft;

pub(super) fn apply<'a>(planner: &Planner<'a>, storage: &Storage<'a>, draft: &mut Draft<'a>) -> Result<()> {
    draft.clauses.map(|expr| lower_lookups(planner.arena, storage, expr))
}

pub(crate) fn lower_lookups<'a>(arena: &'a Arena, storage: &Storage<'a>, expr: Expr<'a>) -> Result<Expr<'a>> {
    expr.transform_down(arena, &mut |node| {
        let Expr::Subscript(subscript) = node else { return Ok(None) };
        let (name, text) = (subscript.column, subscript.key);
        let ty = storage.column(name).map_or(Type::String, |column| column.ty);
        let key = if ty.keyed().is_some_and(|(key, _)| key.is_integer()) {
            let mistake = |_| Error::new(format!("the keys of `{name}` are integers")).at(text);
            Expr::int(text.parse::<i128>().map_err(mistake)?)
        } else {
            Expr::string(text)
        };
        if matches!(ty, Type::Map(..)) {
            return Ok(Some(arena.call("arrayElement", &[Expr::Column(name), key])));
        }
        let [keys, values] = parts(arena, name);
        Ok(Some(arena.call("arrayElement", &[values, arena.call("indexOf", &[keys, key])])))
    })
}

/// The arrays of a key/value column.
pub(super) fn parts<'a>(arena: &'a Arena, name: &str) -> [Expr<'a>; 2] {
    [".key", ".value"].map(|part| Expr::Column(arena.text(&[name, part].concat())))
}
