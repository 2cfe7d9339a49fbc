//! A storage's table: what ClickHouse would refuse when it is created is refused here.

use nitrox_decode::Value;
use nitrox_language::{Error, Expr, Literal, Real, Result, Type, did_you_mean, snql};
use nitrox_planner::catalog::{Computed, Engine, Index, Table, TableColumn};

use super::columns::{Declared, HASHES, Leaf, constant};
use crate::check::expression::{self, Scope};
use crate::check::{check_name, inference};
use crate::source::At;
use crate::spec::{self, OneOrMany, Setting};

const ENGINES: [&str; 4] = ["MergeTree", "ReplacingMergeTree", "SummingMergeTree", "AggregatingMergeTree"];
const INDEXES: [&str; 5] = ["minmax", "set", "bloom_filter", "ngrambf_v1", "tokenbf_v1"];
const CODECS: [&str; 10] = ["NONE", "LZ4", "LZ4HC", "ZSTD", "Delta", "DoubleDelta", "Gorilla", "T64", "FPC", "GCD"];

/// The hash of each pair, as in Snuba's tables. Escaping the key tells `a=b`/`c` from `a`/`b=c`.
const PAIR_HASH: &str = r"(`k`, `v`) -> cityHash64(concat(replaceRegexpAll(`k`, '(\\=|\\\\)', '\\\\\\1'), '=', `v`))";

pub(super) fn check<'a>(
    scope: Scope<'a, 'a>,
    spec: &'a spec::Table,
    at: At<'a>,
    declared: &[Declared<'a>],
) -> Table<'a> {
    let cx = scope.cx;
    let key = |name, texts: &'a [String]| {
        let parts =
            texts.iter().enumerate().filter_map(|(index, text)| key_part(scope, spec, at.key(name).item(index), text));
        cx.arena.slice(&parts.collect::<Vec<_>>())
    };
    let order_by = key("order_by", OneOrMany::items(Some(&spec.order_by)));
    let primary_key = key("primary_key", OneOrMany::items(spec.primary_key.as_ref()));
    let is_sound = order_by.len() == OneOrMany::items(Some(&spec.order_by)).len();
    if is_sound && !order_by.starts_with(primary_key) {
        at.key("primary_key").fail("the primary key must be the start of `order_by`");
    }
    let sample_by = key("sample_by", spec.sample_by.as_slice()).first().copied();
    let indexed = if primary_key.is_empty() { order_by } else { primary_key };
    if sample_by.is_some_and(|expr| {
        is_sound && !indexed.contains(&expr) || scope.infer(expr).is_some_and(|ty| !matches!(ty, Type::UInt(_)))
    }) {
        at.key("sample_by").fail("`sample_by` must be an unsigned integer in the primary key");
    }
    let shard_by = key("shard_by", spec.shard_by.as_slice()).first().copied();
    if shard_by.and_then(|expr| scope.infer(expr)).is_some_and(|ty| !ty.is_integer() && !expression::is_stand_in(ty)) {
        at.key("shard_by").fail("`shard_by` must be an integer, such as `cityHash64(<column>)`");
    }
    for (key, name) in [("name", &spec.name), ("distributed", &spec.distributed), ("view", &spec.view)] {
        name.iter().for_each(|name| check_name(at.key(key), name));
    }

    let (mut columns, mut indexes) = (Vec::new(), Vec::new());
    for column in declared {
        for (leaf, ty) in column.stored(cx) {
            columns.push(table_column(scope, column, leaf, ty));
            indexes.extend(index(scope, leaf));
        }
        if let Some((name, [keys, values])) = column.hash_index(cx).zip(<[_; 2]>::try_from(&column.fields[..]).ok()) {
            let hash = snql::parse_expression(cx.arena, PAIR_HASH).unwrap_or(Expr::NULL);
            let hashes = cx.arena.call("arrayMap", &[hash, Expr::Column(keys.name), Expr::Column(values.name)]);
            columns
                .push(TableColumn { computed: Some(Computed::Materialized(hashes)), ..TableColumn::new(name, HASHES) });
            indexes.push(Index {
                name: cx.format(format_args!("bf{name}")),
                expr: Expr::Column(name),
                kind: Expr::Column("bloom_filter"),
            });
        }
    }
    check_cycles(declared, &columns);
    check_former_names(declared, &columns);
    let name = spec.name.as_deref().unwrap_or_else(|| cx.format(format_args!("{}_local", scope.storage)));
    let (stem, version) = name.rsplit_once("_local").unwrap_or((name, ""));
    Table {
        name,
        distributed: spec.distributed.as_deref().unwrap_or_else(|| cx.format(format_args!("{stem}_dist{version}"))),
        columns: cx.arena.slice(&columns),
        indexes: cx.arena.slice(&indexes),
        engine: engine(scope, at.key("engine"), &spec.engine).unwrap_or(Engine::MergeTree),
        keeper_path: None,
        partition_by: key("partition_by", OneOrMany::items(spec.partition_by.as_ref())),
        primary_key,
        order_by,
        sample_by,
        shard_by,
        ttl: spec.ttl.as_deref().and_then(|text| ttl(scope, at.key("ttl"), text)),
        settings: cx.arena.alloc_slice_fill_iter(spec.settings.iter().map(|(name, value)| match value {
            Setting::Number(number) => (name.as_str(), Expr::int(*number)),
            Setting::Text(text) => (name.as_str(), Expr::string(text)),
        })),
    }
}

/// An expression that ClickHouse works out from a row as it is stored.
fn stored<'a>(scope: Scope<'a, 'a>, at: At<'a>, text: &'a str) -> Option<Expr<'a>> {
    let expr = scope.parse_plain(at, text)?;
    let no_subscripts = expr.try_walk(&mut |node| match node {
        Expr::Subscript(_) => Err(Error::new("a table cannot look up a key")
            .near(node)
            .hint("give the key a column of its own with `promoted_from`".to_owned())),
        _ => Ok(()),
    });
    at.check(text, no_subscripts).map(|()| expr)
}

fn key_part<'a>(scope: Scope<'a, 'a>, table: &spec::Table, at: At<'a>, text: &'a str) -> Option<Expr<'a>> {
    let expr = stored(scope, at, text)?;
    if scope.infer(expr).is_some_and(Type::is_nullable) && !table.settings.contains_key("allow_nullable_key") {
        at.report(
            Error::new("a key cannot be nullable")
                .hint("give the column a value with `missing` or, in a rollup, with `ifNull(...)`".to_owned()),
        );
    }
    Some(expr)
}

fn ttl<'a>(scope: Scope<'a, 'a>, at: At<'a>, text: &'a str) -> Option<Expr<'a>> {
    let expr = stored(scope, at, text)?;
    if !expr
        .any(&|node| node.column().is_some() && scope.type_of(node).is_none_or(|ty| ty.is_time() && !ty.is_nullable()))
    {
        at.fail("a TTL is worked out from a time column that is not nullable, like `timestamp + toIntervalDay(90)`");
    }
    Some(expr)
}

/// One of `known`, with or without arguments.
fn term<'a>(
    scope: Scope<'a, 'a>,
    at: At<'a>,
    text: &'a str,
    what: &str,
    known: &[&str],
) -> Option<(&'a str, Expr<'a>)> {
    let expr = expression::parse(scope.cx, at, text)?;
    let name = expr.spelling().unwrap_or(text);
    let unknown =
        || Error::new(format!("there is no {what} `{name}`")).at(name).hint(did_you_mean(name, known.iter().copied()));
    at.check(text, known.contains(&name).then_some((name, expr)).ok_or_else(unknown))
}

fn engine<'a>(scope: Scope<'a, 'a>, at: At<'a>, text: &'a str) -> Option<Engine<'a>> {
    let (name, expr) = term(scope, at, text, "engine", &ENGINES)?;
    let version = |name: &'a str| -> Result<_> {
        let ty = scope.column(name)?.ty;
        let fits = !ty.is_nullable() && (ty.is_integer() || ty.is_time()) || expression::is_stand_in(ty);
        fits.then_some(name).ok_or_else(|| Error::new("a version is an integer or a time, and never null").at(name))
    };
    let engine = match (name, expr.children().collect::<Vec<_>>().as_slice()) {
        ("MergeTree", []) => Ok(Engine::MergeTree),
        ("SummingMergeTree", []) => Ok(Engine::Summing),
        ("AggregatingMergeTree", []) => Ok(Engine::Aggregating),
        ("ReplacingMergeTree", []) => Ok(Engine::Replacing(None)),
        ("ReplacingMergeTree", [Expr::Column(name)]) => version(name).map(|name| Engine::Replacing(Some(name))),
        _ => Err(Error::new("only `ReplacingMergeTree` takes an argument: its version column")),
    };
    at.check(text, engine)
}

fn table_column<'a>(scope: Scope<'a, 'a>, column: &Declared<'a>, leaf: Leaf<'a>, ty: Type<'a>) -> TableColumn<'a> {
    let Leaf { name, spec, at, .. } = leaf;
    let computed = |key, text: &'a Option<String>| {
        let expr = stored(scope, at.key(key), text.as_deref()?)?;
        // ClickHouse would take the table, and then fail each insert.
        let is_checked = ty.bare() != Type::String && !expression::is_stand_in(ty) && expr.as_str().is_none();
        if let Some(actual) = scope.infer(expr).filter(|actual| is_checked && inference::differ_in_kind(*actual, ty)) {
            at.key(key).fail(format!("the expression is {actual}, and the column is {ty}"));
        }
        Some(expr)
    };
    let materialized = column.details.and_then(|details| computed("materialized", &details.materialized));
    let default_as = computed("default_as", &spec.default_as);
    let default = column.details.and_then(|details| details.default.as_ref());
    let default = default.and_then(|value| literal(at.key("default"), constant(scope.cx, value)));
    let codecs: Vec<_> = (OneOrMany::items(spec.codec.as_ref()).iter().enumerate())
        .filter_map(|(index, text)| Some(term(scope, at.key("codec").item(index), text, "codec", &CODECS)?.1))
        .collect();
    TableColumn {
        name,
        ty,
        computed: materialized.map(Computed::Materialized).or(default.or(default_as).map(Computed::Default)),
        codecs: scope.cx.arena.slice(&codecs),
        ttl: spec.ttl.as_deref().and_then(|text| ttl(scope, at.key("ttl"), text)),
        renamed_from: spec.renamed_from.as_deref().map(|former| match column.fields[..] {
            [] => former,
            _ => scope.cx.format(format_args!("{}.{former}", column.whole.name)),
        }),
    }
}

fn literal<'a>(at: At<'a>, default: Value<'a>) -> Option<Expr<'a>> {
    Some(Expr::Literal(match default {
        Value::Bool(truth) => Literal::Bool(truth),
        Value::UInt(number) => Literal::Int(number.into()),
        Value::Int(number) => Literal::Int(number.into()),
        Value::Float(number) => Literal::Float(Real(number)),
        Value::Text(text) => Literal::String(text),
        _ => {
            at.fail("a default is text, a number, true or false");
            return None;
        }
    }))
}

/// Each former name must lead to one column, and to none that is still there.
fn check_former_names(declared: &[Declared<'_>], columns: &[TableColumn<'_>]) {
    for leaf in declared.iter().flat_map(|column| column.fields.iter().chain([&column.whole])) {
        let Some(position) = columns.iter().position(|column| column.name == leaf.name) else { continue };
        let Some(former) = columns[position].renamed_from else { continue };
        let at = leaf.at.key("renamed_from");
        if columns.iter().any(|column| column.name == former) {
            at.fail(format!("the storage still has a column `{former}`"));
        } else if let Some(other) = columns[..position].iter().find(|other| other.renamed_from == Some(former)) {
            at.fail(format!("`{former}` has become `{}` already", other.name));
        }
    }
}

fn index<'a>(scope: Scope<'a, 'a>, leaf: Leaf<'a>) -> Option<Index<'a>> {
    let (kind_name, kind) = term(scope, leaf.at.key("index"), leaf.spec.index.as_deref()?, "index", &INDEXES)?;
    let prefix = if kind_name == "bloom_filter" { "bf" } else { kind_name };
    let name = scope.cx.format(format_args!("{prefix}_{}", leaf.name.trim_start_matches('_').replace('.', "_")));
    Some(Index { name, expr: Expr::Column(leaf.name), kind })
}

/// Reports columns that are worked out from one another in a cycle.
fn check_cycles(declared: &[Declared<'_>], columns: &[TableColumn<'_>]) {
    let mut open: Vec<_> = (columns.iter())
        .filter_map(|column| match column.computed? {
            Computed::Materialized(expr) => Some((column.name, expr, "materialized")),
            Computed::Default(expr) => Some((column.name, expr, "default_as")),
        })
        .collect();
    let reads = |expr: Expr<'_>, name: &str| expr.any(&|node| node.column() == Some(name));
    // A column on a cycle both reads one that is, and is read by one.
    while let Some(done) = open.iter().position(|&(name, expr, _)| {
        !open.iter().any(|other| reads(expr, other.0)) || !open.iter().any(|other| reads(other.1, name))
    }) {
        open.swap_remove(done);
    }
    for leaf in declared.iter().flat_map(|column| column.fields.iter().chain([&column.whole])) {
        if let Some((name, _, key)) = open.iter().find(|(name, ..)| *name == leaf.name) {
            leaf.at.key(key).fail(format!("`{name}` is worked out from itself, in a cycle"));
        }
    }
}
