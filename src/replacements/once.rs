//! Makes a replacement's statement do nothing once it has been applied, however late it arrives.
//!
//! On the home node the statement asks the journal. Any other writer keeps its own list.

use nitrox_language::{Call, Expr, Literal, Type};
use nitrox_planner::catalog::{Table, TableColumn};
use nitrox_planner::sql::Printer;
use serde_json::json;

use super::journal::{Journal, filled_by};
use crate::clickhouse::{ClickHouse, Error};

const COLUMNS: [TableColumn<'static>; 2] = [
    TableColumn::new("entry", Type::Uuid),
    filled_by("since", Type::DateTime(None), &Call { name: "now", parameters: None, args: &[] }),
];
const EXPIRY: Call<'static> =
    Call { name: "addDays", parameters: None, args: &[Expr::Column("since"), Expr::Literal(Literal::Int(30))] };

pub(crate) static APPLIED: Table<'static> = Table {
    ttl: Some(Expr::Call(&EXPIRY)),
    ..Table::new("nitrox_replacements_applied", &COLUMNS, &[Expr::Column("entry")])
};

/// Finishes `insert`, which ends in a condition and is to run on `node` for the message `id`.
pub(super) fn guard(journal: Journal<'_>, node: &ClickHouse, mut insert: Printer, id: &str) -> String {
    if std::ptr::eq(node, journal.clickhouse) {
        return journal.print_is_pending(insert.sql(" AND "), id).finish();
    }
    insert.sql(" AND (SELECT count() FROM ").name(APPLIED.name).sql(" WHERE entry = ").string(id).sql(") = 0").finish()
}

/// To be called once the statement has run.
pub(super) async fn close(journal: Journal<'_>, node: &ClickHouse, id: &str) -> Result<(), Error> {
    if std::ptr::eq(node, journal.clickhouse) {
        return Ok(());
    }
    node.insert_rows(APPLIED.name, &[json!({ "entry": id })]).await
}
