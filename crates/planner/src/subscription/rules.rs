//! What a subscription's query may not have.

use nitrox_language::{Clauses, Error, Expr, Result};

use crate::catalog::{By, Subscriptions};
use crate::conditions::Comparison;

pub(super) fn check_no_range(filter: &[Expr<'_>], time: Expr<'_>) -> Result<()> {
    match filter.iter().filter_map(|condition| Comparison::of(*condition)).find(|comparison| comparison.left == time) {
        Some(comparison) => Err(Error::new("a subscription's query cannot have a time range")
            .near(comparison.left)
            .hint("`time_window` gives it one".to_owned())),
        None => Ok(()),
    }
}

pub(super) fn check(rules: &Subscriptions<'_>, clauses: &Clauses<'_>) -> Result<()> {
    let refuse = |clause, expr| Err(Error::new(format!("a subscription's query cannot have {clause}")).near(expr));
    if let Some(condition) = clauses.having.first() {
        return refuse("HAVING", *condition);
    }
    if let Some(order) = clauses.order_by.first() {
        return refuse("ORDER BY", order.expr);
    }
    let is_listed = |key: Expr<'_>| {
        clauses.filter.iter().filter_map(|condition| Comparison::of(*condition)).any(|comparison| {
            comparison.choices_for(key).is_some_and(|values| values.iter().all(|value| value.as_int().is_some()))
        })
    };
    for &key in &clauses.group_by {
        match rules.by {
            By::Nothing => return refuse("BY on this entity", key),
            By::Listed if !is_listed(key) => return refuse("a BY item for which WHERE lists no integers", key),
            _ => {}
        }
    }
    match clauses.select.get(rules.most_columns) {
        Some(extra) => refuse(&format!("more columns than {}, those of BY included", rules.most_columns), extra.expr),
        None => Ok(()),
    }
}
