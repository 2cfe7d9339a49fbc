//! Turns the statement of one tenant into one for many, which gives each the rows that it would get alone.

use nitrox_language::functions::{self, Kind};
use nitrox_language::{Arena, Clauses, Expr, LimitBy, Output};

use super::exact;
use crate::physical::Select;

/// Each tenant column, with its value.
type Tenant<'t, 'a> = &'t [(&'a str, Expr<'a>)];

pub(super) fn blank<'a>(select: Select<'a>, own: Tenant<'_, 'a>) -> Option<Select<'a>> {
    exchange(select, own, &[Expr::int(0)])
}

pub(super) fn widen<'a>(
    arena: &'a Arena,
    select: Select<'a>,
    own: Tenant<'_, 'a>,
    tenants: &[Vec<Expr<'a>>],
) -> Option<Select<'a>> {
    let keys: Vec<_> = own.iter().map(|(column, _)| Expr::Column(column)).collect();
    let values = |index| tenants.iter().map(|tenant| tenant.get(index).copied()).collect::<Option<Vec<_>>>();
    let listed = keys.iter().enumerate().map(|(index, key)| Some(arena.one_of(*key, &values(index)?)));
    let mut conditions = listed.collect::<Option<Vec<_>>>()?;
    if keys.len() > 1 {
        let tuples: Vec<_> = tenants.iter().map(|tenant| arena.call("tuple", tenant)).collect();
        conditions.push(arena.one_of(arena.call("tuple", &keys), &tuples));
    }

    let mut select = exchange(select, own, &conditions)?;
    let (_, clauses) = select.table_mut()?;
    let added = keys.iter().copied().chain([exact::proof(arena, clauses)]);
    clauses.select.extend(added.map(|expr| Output { name: "", expr: arena.call("toString", &[expr]) }));
    clauses.group_by.extend(&keys);
    clauses.limit_by = clauses.limit.take().map(|limit| LimitBy { limit, keys });
    Some(select)
}

/// Puts `conditions` in the place of those on the tenant, if the statement can be split by tenant.
fn exchange<'a>(mut select: Select<'a>, own: Tenant<'_, 'a>, conditions: &[Expr<'a>]) -> Option<Select<'a>> {
    let (table, clauses) = select.table_mut()?;
    if own.is_empty() || table.read.sample.is_some() || !splits_by_tenant(clauses) {
        return None;
    }
    table.tenants = table.tenants.exchange(own, conditions)?;
    Some(select)
}

fn splits_by_tenant(clauses: &Clauses<'_>) -> bool {
    let is_chancy = |node| match node {
        Expr::Call(call) if functions::is(node, Kind::Aggregate) => !exact::is_provable(call),
        // Nothing orders the rows that it makes of one group.
        Expr::Call(call) if call.name == "arrayJoin" => functions::aggregates(node),
        _ => functions::is(node, Kind::PerRow),
    };
    (!clauses.group_by.is_empty() || clauses.outputs().any(functions::aggregates))
        && !clauses.totals
        && clauses.limit_by.is_none()
        && clauses.offset == 0
        && !clauses.exprs().any(|expr| expr.any(&is_chancy))
}
