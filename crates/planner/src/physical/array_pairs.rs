//! `arrayJoin` over a key/value column. Joining both its keys and its values gives the pairs, not
//! every key with every value. Keys that the filter would drop are dropped before rows multiply.

use nitrox_language::{Expr, Result, Type};

use super::lookups::parts;
use crate::catalog::Storage;
use crate::conditions::Comparison;
use crate::context::Planner;
use crate::validate::Draft;

/// The list of keys is repeated at each use, so a long one costs more than it saves.
const MOST_KEYS: usize = 100;

pub(super) fn apply<'a>(planner: &Planner<'a>, storage: &Storage<'a>, draft: &mut Draft<'a>) -> Result<()> {
    let (arena, clauses) = (planner.arena, &mut draft.clauses);
    let mut joined = Vec::new();
    for expr in clauses.exprs() {
        expr.try_walk(&mut |node| {
            if matches!(node.call(), Some(("arrayJoin", [Expr::Column(_)]))) {
                joined.push(node);
            }
            Ok(())
        })?;
    }
    if joined.is_empty() {
        return Ok(());
    }
    let is_pairs = |ty: Type<'_>| matches!(ty, Type::Nested(_)) && ty.keyed_value().is_some();
    for column in storage.columns.iter().filter(|column| is_pairs(column.ty)) {
        let [keys, values] = parts(arena, column.name);
        let [key, value] = [keys, values].map(|array| arena.call("arrayJoin", &[array]));
        if !joined.contains(&key) {
            continue;
        }
        let paired = joined.contains(&value);
        let part = |item, position: u8| {
            if paired { arena.call("tupleElement", &[item, Expr::int(position)]) } else { item }
        };
        let mut items = if paired { arena.call("arrayZip", &[keys, values]) } else { keys };
        if let Some(Comparison { operator, right, .. }) = wanted_keys(&clauses.filter, key) {
            let wanted = arena.call(operator, &[part(Expr::Variable(ITEM), 1), right]);
            items = arena.call("arrayFilter", &[arena.lambda(&[ITEM], wanted), items]);
        }
        let item = arena.call("arrayJoin", &[items]);
        clauses.map(|expr| {
            expr.transform_down(arena, &mut |node| {
                let position = [key, value].iter().position(|joined| *joined == node);
                position.map(|position| planner.expand(part(item, position as u8 + 1))).transpose()
            })
        })?;
    }
    Ok(())
}

fn wanted_keys<'a>(filter: &[Expr<'a>], key: Expr<'a>) -> Option<Comparison<'a>> {
    filter.iter().filter_map(|condition| Comparison::of(*condition)).find(|comparison| {
        let literal = |key: &Expr<'_>| matches!(key, Expr::Literal(_));
        comparison.choices_for(key).is_some_and(|keys| keys.len() <= MOST_KEYS && keys.iter().all(literal))
    })
}

const ITEM: &str = "`pair";
