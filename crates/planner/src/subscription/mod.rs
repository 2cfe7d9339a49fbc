//! A subscription's query, which names no time range and need name no tenant. Both are added to its
//! tree, after aliases are gone and before any other stage.

mod exact;
mod rules;
mod together;

use std::ops::Range;

use nitrox_language::{Arena, Error, Expr, Order, Result, Source, snql};

use crate::catalog::{Alternative, Catalog, Entity, Subscriptions, When};
use crate::context::{Context, Planner};
use crate::join;
use crate::physical::Select;
use crate::plan::{self, Plan};
use crate::resolve::Expanded;

/// One run of a subscription.
#[derive(Clone, Debug)]
pub struct Run<'a> {
    pub entity: &'a Entity<'a>,
    pub rules: &'a Subscriptions<'a>,
    pub query: &'a str,
    /// The value of each of the entity's tenant columns, as ClickHouse's `toString` gives it.
    pub tenant: &'a [String],
    /// Unix seconds.
    pub window: Range<i64>,
}

impl Run<'_> {
    pub fn alone(&self, catalog: &Catalog<'_>, context: Context<'_>) -> Result<Plan> {
        self.with_select(catalog, context, |_, select, _| Plan::whole(&select))
    }

    /// The statement of [`Run::alone`] for a tenant without rows, if the run can be made together with
    /// others. It can with exactly those that have the same such statement.
    pub fn blank(&self, catalog: &Catalog<'_>, context: Context<'_>) -> Result<Option<Plan>> {
        self.with_select(catalog, context, |_, select, own| Some(Plan::whole(&together::blank(select, own)?)))
    }

    /// One statement for all of `tenants`, whose runs have this one's [`Run::blank`]. Each row ends
    /// with its tenant's values, and then with `1` if it is surely what the tenant would get alone, or else `0`.
    pub fn together(&self, catalog: &Catalog<'_>, context: Context<'_>, tenants: &[&[String]]) -> Result<Plan> {
        let planned = self.with_select(catalog, context, |arena, select, own| {
            let columns = Plan::whole(&select).columns;
            let tenants: Vec<_> = tenants.iter().map(|tenant| self.values(arena, tenant)).collect();
            Some(Plan { columns, ..Plan::whole(&together::widen(arena, select, own, &tenants)?) })
        });
        planned?.ok_or_else(|| Error::new("the query can only run alone"))
    }

    /// `keep` gets the statement, and each tenant column with its value.
    fn with_select<T>(
        &self,
        catalog: &Catalog<'_>,
        context: Context<'_>,
        keep: impl for<'a> FnOnce(&'a Arena, Select<'a>, &[(&'a str, Expr<'a>)]) -> T,
    ) -> Result<T> {
        let arena = Arena::with_capacity(16 << 10);
        let planner = Planner::new(&arena, catalog, context, self.query.len());
        let tenant: Vec<_> = self.entity.tenant_columns.iter().copied().zip(self.values(&arena, self.tenant)).collect();
        select(&planner, self, &tenant).map(|select| keep(&arena, select, &tenant))
    }

    fn values<'a>(&self, arena: &'a Arena, tenant: &[String]) -> Vec<Expr<'a>> {
        let value = |(column, text): (&&str, &String)| {
            let is_number = self.entity.field(column).is_some_and(|field| field.ty.is_integer());
            text.parse::<i128>().ok().filter(|_| is_number).map_or_else(|| Expr::string(arena.text(text)), Expr::int)
        };
        self.entity.tenant_columns.iter().zip(tenant).map(value).collect()
    }
}

fn select<'a>(planner: &Planner<'a>, run: &Run<'a>, tenant: &[(&'a str, Expr<'a>)]) -> Result<Select<'a>> {
    let (arena, name) = (planner.arena, run.entity.name);
    if let Some(tenants) = &planner.context.reach.tenants {
        let is_own =
            |(column, values): &(_, Vec<_>)| tenant.iter().any(|(of, value)| of == column && values.contains(value));
        if !tenants.of(arena, planner.catalog, run.entity)?.iter().all(is_own) {
            return Err(Error::new("the token does not cover the subscription's tenant").forbidden());
        }
    }
    let mut query = snql::parse_query(arena, run.query)?;
    plan::limit(&mut query.clauses)?;
    let mut sides = match &query.source {
        Source::Entity(table) => vec![(String::new(), table.name)],
        Source::Join(edges) => (edges.iter().flat_map(|edge| [edge.left, edge.right]))
            .map(|side| (format!("{}.", side.alias), side.table.name))
            .collect(),
        _ => Vec::new(),
    };
    sides.sort_unstable();
    sides.dedup();
    if !sides.iter().any(|(_, entity)| *entity == name) {
        return Err(Error::new(format!("the query must match `{name}`, alone or in a join")));
    }

    let mut expanded = Expanded::new(planner, query.clauses)?;
    let clauses = expanded.clauses_mut();
    for (prefix, entity) in sides {
        let entity = planner.entity(entity)?;
        let column = |name: &str| Expr::Column(arena.text(&[&prefix, name].concat()));
        if let Some(time) = entity.time_column.map(column) {
            rules::check_no_range(&clauses.filter, time)?;
            clauses.filter.extend(arena.within(time, run.window.clone()));
        }
        let own = tenant.iter().filter(|(name, _)| entity.tenant_columns.contains(name));
        clauses.filter.extend(own.map(|(name, value)| arena.call("equals", &[column(name), *value])));
    }
    rules::check(run.rules, clauses)?;
    // Otherwise the order of the rows, and which of them pass the limit, would be left to chance.
    clauses.order_by = clauses.group_by.iter().map(|&expr| Order { expr, descending: false }).collect();

    match query.source {
        Source::Entity(table) => {
            plan::finish(planner, plan::logical_read(planner, expanded, exact_in_time(arena, run), table.sample)?)
        }
        Source::Join(edges) => join::plan(planner, expanded, &edges),
        _ => Err(Error::new("a subscription cannot read a subquery or a storage")),
    }
}

/// The entity, without the licence to move a window to a rollup's buckets, if it can do without.
fn exact_in_time<'a>(arena: &'a Arena, run: &Run<'a>) -> &'a Entity<'a> {
    let fits = run.entity.longest_range.is_none_or(|longest| run.window.end - run.window.start <= longest);
    let exact = |alternative: &Alternative<'a>| match alternative.when {
        When::ExactButForRange if fits => Alternative { when: When::Exact, ..*alternative },
        _ => *alternative,
    };
    let alternatives = arena.alloc_slice_fill_iter(run.entity.alternatives.iter().map(exact));
    arena.alloc(Entity { alternatives, ..*run.entity })
}
