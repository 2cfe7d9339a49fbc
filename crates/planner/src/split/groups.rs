//! `HAVING sum(equals(user, 'a')) > 0` keeps only the groups that have such a row. Where an index finds those
//! rows, their keys are looked up first, and no other group is aggregated.

use nitrox_language::{Clauses, Expr, Output, Type, functions};

use crate::catalog::Storage;
use crate::conditions::{Comparison, conjuncts};
use crate::physical::{Select, TableRead};

/// How to find some keys of every group that can pass `HAVING`.
pub(super) struct Search<'a> {
    keys: Vec<Expr<'a>>,
    /// A row of each such group passes it.
    condition: Expr<'a>,
}

impl<'a> Search<'a> {
    pub(super) fn of(storage: &Storage<'a>, table: &TableRead<'a>, clauses: &Clauses<'a>) -> Option<Self> {
        // The keys are tested in PREWHERE, which runs before FINAL and ARRAY JOIN, on the same rows in both reads.
        if table.read.r#final || table.read.sample.is_some() || clauses.totals || !clauses.array_join.is_empty() {
            return None;
        }
        let mut needed = conjuncts(&clauses.having).into_iter().filter_map(needed_row);
        let condition = needed.find(|condition| is_indexed(storage, *condition))?;
        // IN finds neither NULL nor NaN.
        let can_be_listed = |key: &Expr<'a>| {
            let ty = storage.column_of(*key).map(|column| column.ty.decoded());
            matches!(ty, Some(Type::UInt(_) | Type::Int(_) | Type::String | Type::FixedString(_) | Type::Uuid))
        };
        let keys: Vec<_> = clauses.group_by.iter().copied().filter(can_be_listed).collect();
        (!keys.is_empty() && clauses.conditions().all(functions::is_plain)).then_some(Self { keys, condition })
    }

    /// Keeps only the rows with the keys that it finds. `HAVING` stays, and decides as before.
    pub(super) fn narrow(self, select: &mut Select<'a>) -> Option<()> {
        let mut search = select.clone();
        let (_, clauses) = search.table_mut()?;
        *clauses = Clauses {
            select: self.keys.into_iter().map(|expr| Output { name: "", expr }).collect(),
            filter: clauses.conditions().chain([self.condition]).collect(),
            ..Clauses::default()
        };
        select.table_mut()?.0.among = Some(Box::new(search));
        Some(())
    }
}

/// The test on rows, if `condition` says that a group has one which passes it.
fn needed_row(condition: Expr<'_>) -> Option<Expr<'_>> {
    let Comparison { operator, left, right } = Comparison::of(condition)?;
    let ("sum" | "countIf", &[test]) = left.call()? else { return None };
    let rules_out_zero = match operator {
        "notEquals" => right.as_int()? == 0,
        "greater" => right.as_int()? >= 0,
        "greaterOrEquals" => right.as_int()? > 0,
        _ => false,
    };
    rules_out_zero.then_some(test)
}

/// Whether `test` looks for given values in a column that has a Bloom filter, as one does where they are rare.
fn is_indexed(storage: &Storage<'_>, test: Expr<'_>) -> bool {
    let Some(Comparison { operator: "equals" | "in" | "like", left, right }) = Comparison::of(test) else {
        return false;
    };
    storage.table.has_bloom_filter(left) && !right.has_columns() && functions::is_plain(right)
}
