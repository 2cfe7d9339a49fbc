//! Keeps results the same on a server that is not in UTC.
//!
//! `session_timezone` is not enough. A column that names no zone takes the server's when its table is
//! loaded: its days then start at another hour, and indexes on them disagree with the session and lose
//! rows. So on such a server each column names UTC, in a spelling that results leave out again.

use std::borrow::Cow;
use std::sync::OnceLock;

use nitrox_language::{Arena, Type};
use nitrox_planner::catalog::Catalog;
use nitrox_planner::sql::Printer;

use super::{ClickHouse, Error};

const UTC: &str = "Etc/UTC";
const WITHOUT_ZONE: &str = r"DateTime(64\(\d+\))?([,)]|$)";

static TABLES: OnceLock<Vec<&'static str>> = OnceLock::new();

/// Says which tables, beside Nitrox's own, must not depend on their server's zone.
pub(crate) fn watch(catalog: &Catalog<'static>) {
    let tables = catalog.storages.iter().map(|storage| &storage.table);
    TABLES.get_or_init(|| tables.flat_map(|table| [table.name, table.distributed]).collect());
}

/// Gives UTC to each time in `ty` that names no zone.
pub(crate) fn pin<'a>(arena: &'a Arena, ty: Type<'a>) -> Type<'a> {
    let one = |inner: &Type<'a>| &*arena.alloc(pin(arena, *inner));
    let all = |items: &[Type<'a>]| arena.slice(&items.iter().map(|item| pin(arena, *item)).collect::<Vec<_>>());
    match ty {
        Type::DateTime(None) => Type::DateTime(Some(UTC)),
        Type::DateTime64(digits, None) => Type::DateTime64(digits, Some(UTC)),
        Type::Nullable(inner) => Type::Nullable(one(inner)),
        Type::LowCardinality(inner) => Type::LowCardinality(one(inner)),
        Type::Array(inner) => Type::Array(one(inner)),
        Type::Map(key, value) => Type::Map(one(key), one(value)),
        Type::Tuple(items) => Type::Tuple(all(items)),
        Type::State(function, arguments) => Type::State(function, all(arguments)),
        other => other,
    }
}

/// The name of a type, as it would be without [`pin`].
pub(crate) fn unpin(ty: &str) -> Cow<'_, str> {
    if !ty.contains(UTC) {
        return ty.into();
    }
    ty.replace(&format!("('{UTC}')"), "").replace(&format!(", '{UTC}')"), ")").into()
}

impl ClickHouse {
    /// For a server that is not in UTC.
    pub(super) async fn refuse_unpinned(&self) -> Result<(), Error> {
        let mut sql = Printer::new("SELECT table, name, timezone() FROM system.columns WHERE database = ");
        sql.string(&self.database).sql(" AND match(type, ").string(WITHOUT_ZONE);
        sql.sql(") AND (startsWith(table, 'nitrox_') AND NOT startsWith(table, 'nitrox_probe_') OR table IN (''");
        sql.list(", ", ", ", TABLES.get().into_iter().flatten(), |sql, table| sql.string(table)).sql(")) LIMIT 1");
        let found = self.rows_of_server::<(String, String, String)>(&sql.finish()).await?.pop();
        let Some((table, column, zone)) = found else { return Ok(()) };
        Err(Error::unsuitable(format!(
            "ClickHouse at {} is in {zone} and `{table}`.`{column}` names no time zone, so answers would be wrong; \
             migrate a new database, and copy the rows into it with INSERT ... SELECT",
            self.name()
        )))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unpinning_undoes_pinning() {
        let arena = Arena::default();
        for name in ["DateTime", "Nullable(DateTime64(6))", "AggregateFunction(argMax, String, DateTime)"] {
            let pinned = pin(&arena, Type::parse(&arena, name)).to_string();
            assert!(pinned.contains(UTC), "{pinned}");
            assert_eq!(unpin(&pinned), name);
        }
        assert_eq!(pin(&arena, Type::DateTime(Some("Asia/Tokyo"))), Type::DateTime(Some("Asia/Tokyo")));
    }
}
