//! Picks the conditions that ClickHouse tests before it reads the other columns.

use nitrox_language::{Clauses, Expr, functions};

use crate::catalog::Storage;
use crate::conditions::Comparison;
use crate::logical::is_joined;

/// Takes from the filter its conditions on the storage's best candidate that has any.
pub(super) fn take<'a>(storage: &Storage<'a>, clauses: &mut Clauses<'a>) -> Vec<Expr<'a>> {
    let rank = |condition: Expr<'a>| {
        // A negation seldom drops enough rows to pay for the extra step.
        if Comparison::of(condition).is_some_and(Comparison::is_negated) {
            return None;
        }
        let mut columns = condition.columns();
        let column = columns.next().filter(|first| columns.all(|other| other == *first))?;
        let rank = storage.prewhere.iter().position(|name| column == Expr::Column(name))?;
        (functions::is_plain(condition) && !is_joined(column, &clauses.array_join)).then_some(rank)
    };
    let ranks: Vec<_> = clauses.filter.iter().map(|condition| rank(*condition)).collect();
    let Some(&best) = ranks.iter().flatten().min() else { return Vec::new() };
    let mut ranks = ranks.into_iter();
    clauses.filter.extract_if(.., |_| ranks.next() == Some(Some(best))).collect()
}
