//! One runner's hold on a database.
//!
//! ClickHouse runs no two queries with one id. The lock is an endless query, which ends with its
//! connection, so a runner that is killed leaves nothing to clear or to wait out.

use std::time::Duration;

use anyhow::{Result, anyhow};
use nitrox_planner::sql::Printer;
use tracing::info;
use uuid::Uuid;

use crate::clickhouse::{ClickHouse, Error};
use crate::runtime::Stop;

/// No statement with this `query_id` runs while a runner holds the database.
pub(super) fn lock_id(clickhouse: &ClickHouse) -> String {
    format!("nitrox-migrate-{}", clickhouse.database())
}

pub(super) struct Session<'c> {
    pub(super) clickhouse: &'c ClickHouse,
    /// Shared by every runner's statements, since a killed runner's last one may still be running.
    statement_id: String,
}

impl<'c> Session<'c> {
    pub(super) fn new(clickhouse: &'c ClickHouse) -> Self {
        Self { clickhouse, statement_id: format!("nitrox-migrate-step-{}", clickhouse.database()) }
    }

    /// Runs `work` once no other runner is at work, and only for as long as the lock is held.
    /// `stop` ends the wait. `work` has to heed it by itself.
    pub(super) async fn exclusively<T>(&self, stop: &Stop, work: impl Future<Output = Result<T>>) -> Result<T> {
        let (id, token) = (lock_id(self.clickhouse), Uuid::new_v4().to_string());
        let acquire = async {
            let mut held = Printer::new("SELECT 1 FROM system.processes WHERE query_id = ");
            let held = held.string(&id).sql(" AND position(query, ").string(&token).sql(") > 0").finish();
            let mut pause = Duration::from_millis(5);
            while self.clickhouse.rows::<(u8,)>(&held).await?.is_empty() {
                tokio::time::sleep(pause).await;
                pause = Duration::from_secs(1).min(pause * 2);
            }
            Ok(self.execute("SELECT 1 FORMAT Null").await?)
        };
        let locked = async {
            unless_stopped(stop, acquire).await?;
            work.await
        };
        tokio::select! {
            biased;
            lost = self.hold(&id, &token) => Err(lost),
            outcome = locked => outcome,
        }
    }

    async fn hold(&self, id: &str, token: &str) -> anyhow::Error {
        let sql =
            Printer::new("SELECT count(), ").string(token).sql(" FROM system.numbers WHERE sleep(0.05) = 0").finish();
        let settings = [
            ("query_id", id),
            ("readonly", "2"),
            ("cancel_http_readonly_queries_on_client_close", "1"),
            ("max_execution_time", "0"),
            ("max_block_size", "1"),
        ];
        let cause =
            self.when_free(&sql, &settings).await.err().map_or("it ended".to_owned(), |error| error.to_string());
        anyhow!("the query that keeps other runners out failed, so migrate again: {cause}")
    }

    pub(super) async fn execute(&self, sql: &str) -> Result<(), Error> {
        // The replicas are compared next, and must have made the change by then.
        self.when_free(sql, &[("query_id", &self.statement_id), ("transform_null_in", "1"), ("alter_sync", "2")]).await
    }

    async fn when_free(&self, sql: &str, settings: &[(&str, &str)]) -> Result<(), Error> {
        const TELL_AFTER: u32 = 8;
        let mut tries = 0_u32;
        loop {
            match self.clickhouse.execute_long(sql, settings).await {
                Err(error) if error.is_id_taken() => tries = tries.saturating_add(1),
                outcome => return outcome,
            }
            if tries == TELL_AFTER {
                info!("waiting for another migration, whose query has the id `{}`", settings[0].1);
            }
            tokio::time::sleep(Duration::from_millis(2 << tries.min(TELL_AFTER))).await;
        }
    }
}

pub(super) async fn unless_stopped(stop: &Stop, work: impl Future<Output = Result<()>>) -> Result<()> {
    tokio::select! {
        outcome = work => outcome,
        () = stop.requested() => Err(anyhow!("the migration was stopped; run it again to finish it")),
    }
}
