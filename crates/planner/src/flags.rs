//! What keeps replaced rows out of answers until ClickHouse has merged them away, and rollups until they are full.

use std::collections::HashMap;

use nitrox_language::{Expr, Literal};

use crate::catalog::{Engine, Replaceable, Storage};
use crate::conditions::Comparison;
use crate::context::Planner;
use crate::validate::Draft;

/// Past this many values, `FINAL` is cheaper than listing them.
const MOST_RETIRED: usize = 256;

#[derive(Clone, Copy, Debug, Default)]
pub struct Flags<'a> {
    /// One for each storage that takes replacements.
    pub tables: &'a [TableFlags<'a>],
    /// There may be flags that these lack.
    pub is_stale: bool,
    /// The tables of the rollups that may lack rows.
    pub incomplete: &'a [&'a str],
}

impl<'a> Flags<'a> {
    /// An incomplete table that `storage` reads, if there is one.
    pub fn incomplete_in(&self, storage: &Storage<'_>) -> Option<&'a str> {
        self.incomplete.iter().copied().find(|table| reads(storage, table))
    }
}

fn reads(storage: &Storage<'_>, table: &str) -> bool {
    storage.table.name == table || matches!(storage.table.engine, Engine::Merge(tables, _) if tables.contains(&table))
}

#[derive(Debug)]
pub struct TableFlags<'a> {
    pub of: Replaceable<'a>,
    /// By the tenant's value, as text.
    pub tenants: HashMap<String, TenantFlags>,
}

#[derive(Debug, Default, PartialEq)]
pub struct TenantFlags {
    /// Some replaced rows can be told only by their newer versions.
    pub needs_final: bool,
    /// The other replaced rows have one of these in the `retire` column.
    pub retired: Vec<u64>,
    /// Rows with one of these in that column are left out, though nothing has replaced them.
    pub hidden: Vec<u64>,
}

/// Adds the conditions that the flags call for, and returns whether the read must be `FINAL`.
/// `is_final` says whether it is anyway.
pub(crate) fn apply<'a>(planner: &Planner<'a>, storage: &Storage<'a>, draft: &mut Draft<'a>, is_final: bool) -> bool {
    let (arena, flags, mut is_final) = (planner.arena, planner.context.flags, is_final);
    for table in flags.tables {
        if !reads(storage, table.of.table) {
            continue;
        }
        let tenants = flagged(table, storage, draft);
        // A merge also reads tables that the values say nothing about.
        let column = table.of.retire.filter(|_| storage.table.name == table.of.table);
        let retired: usize = tenants.iter().map(|(_, flags)| flags.retired.len()).sum();
        is_final |= flags.is_stale
            || tenants.iter().any(|(_, flags)| flags.needs_final)
            || retired > column.map_or(0, |_| MOST_RETIRED);

        let Some(column) = column else { continue };
        let pairs = tenants.iter().flat_map(|&(tenant, flags)| {
            let values = flags.hidden.iter().chain(if is_final { &[][..] } else { &flags.retired });
            values.map(move |value| arena.call("tuple", &[tenant, Expr::int(*value)]))
        });
        let pairs: Vec<_> = pairs.collect();
        if !pairs.is_empty() {
            let key = arena.call("tuple", &[table.of.tenant, column].map(Expr::Column));
            draft.clauses.filter.push(arena.call("notIn", &[key, arena.call("tuple", &pairs)]));
        }
    }
    is_final
}

/// The flagged tenants whose rows the read may see.
fn flagged<'a>(
    table: &'a TableFlags<'a>,
    storage: &Storage<'a>,
    draft: &Draft<'a>,
) -> Vec<(Expr<'a>, &'a TenantFlags)> {
    if table.tenants.is_empty() {
        return Vec::new();
    }
    let column = Expr::Column(table.of.tenant);
    let mut conditions = draft.tenants.conditions().iter().filter_map(|condition| Comparison::of(*condition));
    let condition = conditions.find(|condition| condition.choices_for(column).is_some());
    let Some(named) = condition.as_ref().and_then(|condition| condition.choices_for(column)) else {
        let is_number = storage.column(table.of.tenant).is_some_and(|column| column.ty.is_integer());
        let value =
            |text: &'a str| text.parse::<i128>().ok().filter(|_| is_number).map_or(Expr::string(text), Expr::int);
        return table.tenants.iter().map(|(tenant, flags)| (value(tenant), flags)).collect();
    };
    let find = |tenant| match tenant {
        Expr::Literal(Literal::Int(number)) => table.tenants.get(itoa::Buffer::new().format(number)),
        other => table.tenants.get(other.as_str()?),
    };
    named.iter().filter_map(|tenant| Some((*tenant, find(*tenant)?))).collect()
}
