//! `tags[environment]` reads the column `environment`, where that key has a column of its own.

use nitrox_language::{Arena, Expr, Result};

use crate::catalog::Storage;
use crate::context::Planner;
use crate::validate::Draft;

pub(super) fn apply<'a>(planner: &Planner<'a>, storage: &Storage<'a>, draft: &mut Draft<'a>) -> Result<()> {
    if !storage.properties.promotions {
        return Ok(());
    }
    draft.clauses.map(|expr| promote_keys(planner.arena, storage, expr))
}

pub fn promote_keys<'a>(arena: &'a Arena, storage: &Storage<'a>, expr: Expr<'a>) -> Result<Expr<'a>> {
    expr.transform_down(arena, &mut |node| {
        let Expr::Subscript(subscript) = node else { return Ok(None) };
        let promotions = storage.column(subscript.column).map_or(&[][..], |column| column.promotions);
        let promotion = promotions.iter().find(|promotion| promotion.key == subscript.key);
        Ok(promotion.map(|promotion| Expr::Column(promotion.column)))
    })
}
