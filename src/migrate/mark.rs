//! What Nitrox notes in the comments of the tables and views that it makes. Anything without such a
//! comment was adopted. Later releases must go on reading both forms.

use nitrox_language::Result;
use nitrox_planner::catalog::{Catalog, Rollup, Table};
use nitrox_planner::sql::{Printer, ddl};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

const PREFIX: &str = "nitrox:";

/// A table's comment.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Mark {
    /// For a rollup: the [`fingerprint`] of the definition whose rows it has. `None` while it is being filled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) holds: Option<String>,
    /// Those that came from the definition, and so go when they leave it. Others are someone else's.
    pub(super) columns: Vec<String>,
    pub(super) indexes: Vec<String>,
}

impl Mark {
    pub(super) fn of(table: &Table<'_>, holds: Option<String>) -> Self {
        let mut columns: Vec<_> = table.columns.iter().map(|column| column.name.to_owned()).collect();
        let mut indexes: Vec<_> = table.indexes.iter().map(|index| index.name.to_owned()).collect();
        columns.sort_unstable();
        indexes.sort_unstable();
        Self { holds, columns, indexes }
    }

    pub(super) fn read(comment: &str) -> Option<Self> {
        serde_json::from_str(comment.strip_prefix(PREFIX)?).ok()
    }

    pub(super) fn comment(&self) -> String {
        format!("{PREFIX}{}", serde_json::json!(self))
    }
}

/// A view's comment. It changes with anything that decides which rows the rollup holds.
pub(super) fn fingerprint(catalog: &Catalog<'_>, table: &Table<'_>, rollup: &Rollup<'_>) -> Result<String> {
    let ttl = Printer::default().list("", "", table.ttl, Printer::expr).finish();
    let hash = Sha256::digest(ddl::fill_rollup(catalog, table, rollup)? + &ttl);
    Ok(format!("{PREFIX}{}", hex::encode(&hash[..8])))
}

pub(super) fn is_fingerprint(comment: &str) -> bool {
    comment.starts_with(PREFIX)
}
