//! `SELECT` statements.
//!
//! Results are read by position, so a column has an alias only where another clause repeats it.
//! The aliases are ours, `_0`, `_1` and so on, and no column can have such a name.

use foldhash::{HashMap, HashSet};
use nitrox_language::{Clauses, Expr};

use super::Printer;
use crate::physical::{From, Input, JoinKind, Select, TableRead};
use crate::validate::Draft;

pub(crate) fn statement(select: &Select<'_>) -> String {
    let mut out = Printer::with_capacity(2048);
    print(&mut out, select, false);
    out.finish()
}

/// A read between two rules, for people.
pub(crate) fn describe(draft: &Draft<'_>) -> String {
    let mut out = Printer::default();
    print_clauses(&mut out, &draft.clauses, true, |out| {
        print_array_join(out.name(draft.entity.name), &draft.clauses);
        print_conditions(out, " WHERE ", draft.tenants.conditions().iter().chain(&draft.clauses.filter));
    });
    out.finish()
}

fn print(out: &mut Printer, select: &Select<'_>, is_subquery: bool) {
    let clauses = select.clauses();
    print_clauses(out, clauses, is_subquery, |out| match select.from() {
        From::Table(table) => print_table(out, table, clauses),
        From::Subqueries(inputs) => {
            inputs.iter().enumerate().for_each(|(position, input)| print_input(out, position, input));
            print_conditions(print_array_join(out, clauses), " WHERE ", &clauses.filter);
        }
    });
}

/// `rows` prints from after `FROM` to the end of `WHERE`. In a subquery, every column goes by the
/// name that the planner gave it.
fn print_clauses(out: &mut Printer, clauses: &Clauses<'_>, is_subquery: bool, rows: impl FnOnce(&mut Printer)) {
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

    rows(out.sql(" FROM "));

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
    print_conditions(out, " HAVING ", &clauses.having);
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

fn print_table(out: &mut Printer, table: &TableRead<'_>, clauses: &Clauses<'_>) {
    out.name(table.name).sql(if table.read.r#final { " FINAL" } else { "" });
    print_array_join(out.list(" SAMPLE ", "", table.read.sample, Printer::display), clauses);
    // The tenants' conditions come first, in whichever clause runs first.
    let tenants = table.tenants.conditions();
    let has_prewhere = table.tenants.confines() || !table.prewhere.is_empty() || table.among.is_some();
    let (early, late): (&[_], &[_]) = if has_prewhere { (tenants, &[]) } else { (&[], tenants) };
    print_conditions(out, " PREWHERE ", early.iter().chain(&table.prewhere));
    if let Some(among) = &table.among {
        let keys: Vec<_> = among.clauses().select.iter().map(|output| output.expr).collect();
        out.sql(if early.is_empty() && table.prewhere.is_empty() { " PREWHERE " } else { " AND " });
        // A shard can pick its own first rows, but the rows of a group may lie on several.
        let is_global = table.read.site.is_distributed && !clauses.group_by.is_empty();
        print(out.arguments(&keys).sql(if is_global { " GLOBAL IN (" } else { " IN (" }), among, false);
        out.sql(")");
    }
    print_conditions(out, " WHERE ", late.iter().chain(&clauses.filter));
}

fn print_input(out: &mut Printer, position: usize, input: &Input<'_>) {
    out.sql(match input.kind {
        _ if position == 0 => "(",
        _ if input.on.is_empty() => " CROSS JOIN (",
        JoinKind::Inner => " INNER JOIN (",
        JoinKind::Left => " LEFT JOIN (",
        JoinKind::Semi => " LEFT SEMI JOIN (",
        JoinKind::Any => " LEFT ANY JOIN (",
    });
    print(out, &input.select, true);
    out.sql(") AS _t").number(position);
    out.list(" ON ", " AND ", &input.on, |out, (earlier, own)| out.name(earlier).sql(" = ").name(own));
}

fn print_array_join<'p>(out: &'p mut Printer, clauses: &Clauses<'_>) -> &'p mut Printer {
    out.list(" ARRAY JOIN ", ", ", &clauses.array_join, |out, column| out.expr(*column))
}

fn print_conditions<'e, 'a: 'e>(
    out: &mut Printer,
    lead: &'static str,
    conditions: impl IntoIterator<Item = &'e Expr<'a>>,
) {
    out.list(lead, " AND ", conditions, |out, condition| out.condition(*condition));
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
