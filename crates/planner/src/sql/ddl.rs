//! Statements that create tables and views.

use nitrox_language::{Arena, Expr, Result, Type};

use super::Printer;
use crate::catalog::{
    Bucket, Catalog, Computed, Derived, Engine, Grain, Index, Rollup, State, Storage, Table, TableColumn,
};
use crate::physical::lookups;

pub fn create_table(table: &Table<'_>) -> String {
    let mut out = Printer::new("CREATE TABLE IF NOT EXISTS ");
    out.name(table.name).list("\n(\n    ", ",\n    ", table.columns, column);
    out.list(",\n    INDEX ", ",\n    INDEX ", table.indexes, index).sql("\n)\nENGINE = ");
    let (family, version) = match table.engine {
        Engine::MergeTree => ("MergeTree", None),
        Engine::Summing => ("SummingMergeTree", None),
        Engine::Aggregating => ("AggregatingMergeTree", None),
        Engine::Replacing(version) => ("ReplacingMergeTree", version),
        // Names of tables hold nothing that a regular expression would read as more.
        Engine::Merge(tables, _) => {
            return out.sql("Merge(currentDatabase(), ").string(&format!("^{}$", tables.join("$|^"))).sql(")").finish();
        }
        Engine::Distributed(cluster, local) => {
            out.sql("Distributed(").string(cluster).sql(", currentDatabase(), ").string(local);
            return out.list(", ", "", table.shard_by, Printer::expr).sql(")").finish();
        }
    };
    let replica = table.keeper_path.into_iter().flat_map(|path| [path, "{replica}"]).map(Expr::string);
    let arguments: Vec<_> = replica.chain(version.map(Expr::Column)).collect();
    out.sql(if table.keeper_path.is_some() { "Replicated" } else { "" }).sql(family);
    out.list("", "", Some(&arguments[..]).filter(|arguments| !arguments.is_empty()), Printer::arguments);
    for (clause, key) in [("\nPARTITION BY ", table.partition_by), ("\nPRIMARY KEY ", table.primary_key)] {
        out.list(clause, "", Some(key).filter(|key| !key.is_empty()), Printer::arguments);
    }
    out.sql(if table.order_by.is_empty() { "\nORDER BY tuple" } else { "\nORDER BY " }).arguments(table.order_by);
    out.list("\nSAMPLE BY ", "", table.sample_by, Printer::expr);
    out.list("\nTTL ", "", table.ttl, Printer::expr);
    out.list("\nSETTINGS ", ", ", table.settings, |out, (name, value)| out.word(name).sql(" = ").expr(*value));
    out.finish()
}

/// The view that feeds `table`. `comment` is kept with it.
pub fn create_view(catalog: &Catalog<'_>, table: &Table<'_>, rollup: &Rollup<'_>, comment: &str) -> Result<String> {
    let mut out = Printer::new("CREATE MATERIALIZED VIEW IF NOT EXISTS ");
    out.name(rollup.view).sql(" TO ").name(table.name).sql(" AS (");
    Ok(rows(&mut out, catalog, rollup)?.sql(") COMMENT ").string(comment).finish())
}

/// Inserts into `table` what its view would have, had it seen every row of the source.
pub fn fill_rollup(catalog: &Catalog<'_>, table: &Table<'_>, rollup: &Rollup<'_>) -> Result<String> {
    let mut out = Printer::new("INSERT INTO ");
    let columns = rollup.dimensions.iter().chain(rollup.measures);
    out.name(table.name).list(" (", ", ", columns, |out, derived| out.name(derived.column)).sql(") ");
    Ok(rows(&mut out, catalog, rollup)?.finish())
}

/// The query that makes a rollup's rows. Its columns get their names in an outer query, because in
/// ClickHouse an alias would hide the source's column of that name.
fn rows<'p>(out: &'p mut Printer, catalog: &Catalog<'_>, rollup: &Rollup<'_>) -> Result<&'p mut Printer> {
    let (arena, source) = (Arena::default(), &catalog.storages[rollup.source]);
    let columns: Vec<&Derived<'_>> = rollup.dimensions.iter().chain(rollup.measures).collect();
    let values = (columns.iter())
        .map(|derived| lookups::lower(&arena, source, filling(&arena, source, rollup, derived)))
        .collect::<Result<Vec<_>>>()?;
    out.list("SELECT ", ", ", columns.iter().enumerate(), |out, (position, derived)| {
        out.sql("_").number(position).sql(" AS ").name(derived.column)
    });
    out.list(" FROM (SELECT ", ", ", values.iter().enumerate(), |out, (position, value)| {
        out.expr(*value).sql(" AS _").number(position)
    });
    out.sql(" FROM ").name(source.table.name);
    let conditions =
        source.filter.iter().chain(rollup.conditions).map(|condition| lookups::lower(&arena, source, *condition));
    out.list(" WHERE ", " AND ", conditions.collect::<Result<Vec<_>>>()?, Printer::condition);
    out.list(" GROUP BY ", ", ", 0..rollup.dimensions.len(), |out, position| out.sql("_").number(position));
    Ok(out.sql(")"))
}

/// What fills a column. A bucket names its zone, so that it does not depend on the server's.
fn filling<'a>(arena: &'a Arena, source: &Storage<'a>, rollup: &Rollup<'a>, derived: &Derived<'a>) -> Expr<'a> {
    if let Some(State { call, .. }) = rollup.states.iter().find(|state| state.column == derived.column) {
        return arena.curried(arena.text(&[call.name, "State"].concat()), call.parameters, call.args);
    }
    let from = derived.from;
    let is_bucket = |time: &Expr<'_>| rollup.buckets.iter().any(|bucket| *time == Expr::Column(bucket.source));
    let (Some((name, [_, rest @ ..])), Some(time)) =
        (from.call(), Grain::cut_by(from).map(|(time, _)| time).filter(is_bucket))
    else {
        return from;
    };
    let zone = rest.last().and_then(|last| last.as_str()).is_none().then_some(Expr::string("UTC"));
    let is_wide = source.column_of(time).is_some_and(|column| matches!(column.ty, Type::DateTime64(..)));
    arena.call(name, &[&[if is_wide { Bucket::hold(arena, time) } else { time }], rest, zone.as_slice()].concat())
}

pub(super) fn column<'p>(out: &'p mut Printer, column: &TableColumn<'_>) -> &'p mut Printer {
    out.name(column.name).sql(" ").ty(column.ty);
    match column.computed {
        Some(Computed::Default(expr)) => out.sql(" DEFAULT ").expr(expr),
        Some(Computed::Materialized(expr)) => out.sql(" MATERIALIZED ").expr(expr),
        None => out,
    };
    if !column.codecs.is_empty() {
        out.list(" CODEC(", ", ", column.codecs, |out, codec| term(out, *codec)).sql(")");
    }
    out.list(" TTL ", "", column.ttl, Printer::expr)
}

pub(super) fn index<'p>(out: &'p mut Printer, index: &Index<'_>) -> &'p mut Printer {
    term(out.name(index.name).sql(" ").operand(index.expr).sql(" TYPE "), index.kind).sql(" GRANULARITY 1")
}

/// A codec or a kind of index: a word, with or without arguments.
fn term<'p>(out: &'p mut Printer, term: Expr<'_>) -> &'p mut Printer {
    match term {
        Expr::Column(word) => out.word(word),
        call => out.expr(call),
    }
}
