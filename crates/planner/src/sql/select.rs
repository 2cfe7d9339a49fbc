//! `SELECT` statements.
//!
//! Results are read by position, so a column has an alias only where another clause repeats it.
//! The aliases are ours, `_0`, `_1` and so on, and no column can have such a name.

use std::collections::{HashMap, HashSet};

use nitrox_language::{Clauses, Expr};

use super::Printer;
use crate::physical::{From, Select, TableRead};

pub(crate) fn statement(select: &Select<'_>, likely_bytes: usize) -> String {
    let mut out = Printer::with_capacity(likely_bytes);
    print(&mut out, select, false);
    out.finish()
}

/// In a subquery, every column goes by the name that the planner gave it.
fn print(out: &mut Printer, select: &Select<'_>, is_subquery: bool) {
    let clauses = select.clauses();
    let repeated = repeated_columns(clauses);
    let alias = |out: &mut Printer, position: usize| {
        if is_subquery {
            out.name(clauses.select[position].name)
        } else {
            out.sql("_").number(position)
        };
    };
    out.list("SELECT ", ", ", clauses.select.iter().enumerate(), |out, (position, output)| {
        out.expr(output.expr);
        if is_subquery || repeated.get(&output.expr) == Some(&position) {
            alias(out.sql(" AS "), position);
        }
        out
    });

    out.sql(" FROM ");
    let (mut prewhere, mut tenants): (&[_], &[_]) = (&[], &[]);
    match select.from() {
        From::Subquery(inner) => {
            print(out.sql("("), inner, true);
            out.sql(")");
        }
        From::Table(table) => {
            print_table(out, table);
            (prewhere, tenants) = (&table.prewhere, table.tenants.conditions());
        }
    }
    out.list(" ARRAY JOIN ", ", ", &clauses.array_join, |out, column| out.expr(*column));
    // The tenants' conditions come first, in whichever clause runs first.
    let (early, late): (&[_], &[_]) = if prewhere.is_empty() { (&[], tenants) } else { (tenants, &[]) };
    out.list(" PREWHERE ", " AND ", early.iter().chain(prewhere), |out, test| out.condition(*test));
    out.list(" WHERE ", " AND ", late.iter().chain(&clauses.filter), |out, test| out.condition(*test));

    let key = |out: &mut Printer, expr: Expr<'_>| match repeated.get(&expr) {
        Some(&position) => alias(out, position),
        // Bare, an integer would be taken for a position.
        None if expr.as_int().is_some() => drop(out.sql("materialize").arguments(&[expr])),
        None => drop(out.expr(expr)),
    };
    let keys = |out: &mut Printer, lead, exprs: &[Expr<'_>]| {
        out.list(lead, ", ", exprs, |out, expr| {
            key(out, *expr);
            out
        });
    };
    keys(out, " GROUP BY ", &clauses.group_by);
    out.sql(if clauses.totals { " WITH TOTALS" } else { "" });
    out.list(" HAVING ", " AND ", &clauses.having, |out, test| out.condition(*test));
    out.list(" ORDER BY ", ", ", &clauses.order_by, |out, order| {
        key(out, order.expr);
        out.sql(if order.descending { " DESC" } else { "" })
    });
    if let Some(limit_by) = &clauses.limit_by {
        keys(out.sql(" LIMIT ").number(limit_by.limit), " BY ", &limit_by.keys);
    }
    out.list(" LIMIT ", "", clauses.limit, Printer::number);
    out.list(" OFFSET ", "", Some(clauses.offset).filter(|offset| *offset > 0), Printer::number);
}

fn print_table(out: &mut Printer, table: &TableRead<'_>) {
    out.name(table.name).sql(if table.read.r#final { " FINAL" } else { "" });
    out.list(" SAMPLE ", "", table.read.sample, Printer::display);
}

/// The computed columns of the result that are also keys of another clause, with their positions.
fn repeated_columns<'a>(clauses: &Clauses<'a>) -> HashMap<Expr<'a>, usize> {
    let keys: HashSet<_> = (clauses.group_by.iter())
        .chain(clauses.order_by.iter().map(|order| &order.expr))
        .chain(clauses.limit_by.iter().flat_map(|limit_by| &limit_by.keys))
        .filter(|key| !matches!(key, Expr::Column(_)))
        .collect();
    let columns = clauses.select.iter().map(|output| output.expr).zip(0..);
    columns.filter(|(expr, _)| keys.contains(expr)).collect()
}
