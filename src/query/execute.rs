//! Runs a plan on ClickHouse: as one statement, or in the steps of its split.

use std::sync::Arc;

use nitrox_planner::{Piece, Split};

use super::{Planned, compact};
use crate::clickhouse::{self, Error};
use crate::clusters::Reader;
use crate::{admission, runtime};

/// ClickHouse's code for a query that would read more than `max_rows_to_read`. It tells that from its
/// indexes, before it reads any.
const TOO_MANY_ROWS: i32 = 158;

/// What ClickHouse answered.
pub(super) struct Results {
    /// In `JSONCompact`. Their rows follow one another.
    pub(super) parts: Vec<Vec<u8>>,
    /// How many rows at the start are not part of the answer.
    pub(super) skip: usize,
    /// How the query was split, if it was.
    pub(super) split: Option<&'static str>,
}

impl Results {
    pub(super) fn bytes(&self) -> usize {
        self.parts.iter().map(Vec::len).sum()
    }
}

pub(super) async fn run(clickhouse: Reader<'_>, query: &Arc<Planned>, split_above_rows: u64) -> Result<Results, Error> {
    super::check_complete(query.catalog, &query.plan, query.replaced.flags())?;
    let whole = |result, split| Results { parts: vec![result], skip: 0, split };
    let Some(split) = query.plan.split else {
        return clickhouse.query(&query.plan.sql, &query.settings).await.map(|result| whole(result, None));
    };
    let most = split_above_rows.to_string();
    let guarded = [&query.settings[..], &[("max_rows_to_read", &most)]].concat();
    match clickhouse.query(&query.plan.sql, &guarded).await {
        Err(error) if error.code == TOO_MANY_ROWS => {}
        small => return small.map(|result| whole(result, None)),
    }

    let Split::Time(mut windows) = split else {
        return run_piece(clickhouse, query, Piece::Whole).await.map(|result| whole(result, Some(split.name())));
    };
    let walk = async {
        let (mut results, mut found) =
            (Results { parts: Vec::new(), skip: windows.offset as usize, split: Some(split.name()) }, 0);
        while let Some(window) = windows.next(found) {
            let result = run_piece(clickhouse, query, window).await?;
            let count = runtime::offload(result.len(), || compact::count(&result).map(|found| (found, result))).await;
            let (rows, result) = count.map_err(|error| Error::unreadable(&error))?;
            results.parts.push(result);
            clickhouse::check_size(results.bytes())?;
            found = rows;
        }
        Ok(results)
    };
    clickhouse.in_time(walk).await
}

async fn run_piece(clickhouse: Reader<'_>, query: &Arc<Planned>, piece: Piece) -> Result<Vec<u8>, Error> {
    let planned = query.clone();
    let sql = admission::parse(query.request.bytes(), move || planned.sql_of(piece)).await;
    clickhouse.query(&sql.map_err(|error| Error::unreadable(&error))?, &query.settings).await
}
