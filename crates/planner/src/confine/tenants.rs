//! A caller's tenants, and what they are in the terms of an entity.

use std::collections::BTreeMap;
use std::fmt;

use nitrox_language::{Arena, Error, Expr, Result, Type};
use uuid::Uuid;

use crate::catalog::{Catalog, Engine, Entity, Table};

/// Columns, each with the values that it may have. A row is the caller's if all of them agree.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Tenants(BTreeMap<String, Vec<String>>);

/// Columns, each with literals.
pub type Choices<'a> = Vec<(&'a str, Vec<Expr<'a>>)>;

impl Tenants {
    /// From pairs of a column and a value. `None` if there are none, which would confine nothing.
    pub fn new(pairs: impl IntoIterator<Item = (String, String)>) -> Option<Self> {
        let mut pairs: Vec<_> = pairs.into_iter().collect();
        pairs.sort_unstable();
        pairs.dedup();
        let mut columns = BTreeMap::<_, Vec<_>>::new();
        pairs.into_iter().for_each(|(column, value)| columns.entry(column).or_default().push(value));
        (!columns.is_empty()).then_some(Self(columns))
    }

    /// Columns and values are sorted.
    pub fn columns(&self) -> &BTreeMap<String, Vec<String>> {
        &self.0
    }

    /// Fails unless every column is one by which the entity keeps its tenants apart. To leave out one that it
    /// lacks would widen the caller's reach.
    pub fn of<'a>(&'a self, arena: &'a Arena, catalog: &Catalog<'a>, entity: &Entity<'a>) -> Result<Choices<'a>> {
        let choice = |(column, values): (&'a String, &'a Vec<String>)| {
            let refuse = |why: String| {
                Error::new(format!("`{}` cannot be confined by the token's `{column}`: {why}", entity.name)).forbidden()
            };
            let stored = catalog.storages[entity.storage].column(column);
            let Some(stored) = stored.filter(|stored| entity.tenant_columns.contains(&stored.name)) else {
                return Err(refuse(match entity.tenant_columns {
                    [] => "it reads across tenants".to_owned(),
                    columns => format!("its tenants are told by `{}`", columns.join("`, `")),
                }));
            };
            let mut tables = entity.storages().map(|storage| &catalog.storages[storage].table);
            if let Some(table) = tables.find(|table| !keeps_apart(catalog, table, column)) {
                return Err(refuse(format!("`{}` merges rows, and its `order_by` lacks the column", table.name)));
            }
            let literals = values.iter().map(|value| {
                literal(arena, stored.ty, value).ok_or_else(|| refuse(format!("`{value}` is not a {}", stored.ty)))
            });
            Ok((column.as_str(), literals.collect::<Result<_>>()?))
        };
        self.0.iter().map(choice).collect()
    }
}

/// Like `region=eu site_id=1,2`. Texts that could be misread are quoted, so no two have one name.
impl fmt::Display for Tenants {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (place, (column, values)) in self.0.iter().enumerate() {
            write!(f, "{}{column}", if place == 0 { "" } else { " " })?;
            for (place, value) in values.iter().enumerate() {
                f.write_str(if place == 0 { "=" } else { "," })?;
                if value.contains([' ', ',', '=', '"']) { write!(f, "{value:?}") } else { f.write_str(value) }?;
            }
        }
        Ok(())
    }
}

/// Whether no row can replace, or be added to, one with another value of `column`.
fn keeps_apart(catalog: &Catalog<'_>, table: &Table<'_>, column: &str) -> bool {
    match table.engine {
        Engine::MergeTree => true,
        Engine::Merge(names, _) => (catalog.storages.iter().filter(|storage| names.contains(&storage.table.name)))
            .all(|storage| keeps_apart(catalog, &storage.table, column)),
        Engine::Replacing(_) | Engine::Summing | Engine::Aggregating => table.order_by.contains(&Expr::Column(column)),
        // No definition has this engine.
        Engine::Distributed(..) => false,
    }
}

fn literal<'a>(arena: &'a Arena, ty: Type<'_>, text: &'a str) -> Option<Expr<'a>> {
    let within = |range: std::ops::Range<i128>| text.parse().ok().filter(|n: &i128| range.contains(n)).map(Expr::int);
    match ty.bare() {
        Type::UInt(bits) => within(0..1 << bits),
        Type::Int(bits) => within(-(1 << (bits - 1))..1 << (bits - 1)),
        Type::Uuid => Uuid::try_parse(text).ok().map(|uuid| Expr::string(arena.text(&uuid.to_string()))),
        Type::FixedString(length) if text.len() > length as usize => None,
        _ => Some(Expr::string(text)),
    }
}
