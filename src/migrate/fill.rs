//! Fills a rollup from its source, whose writers are paused.
//!
//! Each partition of the source is summed up into a staging table, whose partitions then replace the
//! rollup's. That can be repeated after a kill. Buckets of which the source may have lost rows keep what they have.

use std::collections::BTreeSet;
use std::fmt;

use anyhow::{Result, bail};
use nitrox_language::{Arena, Expr};
use nitrox_planner::catalog::{Bucket, Catalog, Grain, Rollup, Table};
use nitrox_planner::sql::alter::{self, Alter};
use nitrox_planner::sql::{Printer, ddl};
use tracing::info;

use super::session::Session;
use crate::retention::{self, print_parts};
use crate::runtime;

pub(super) const STAGING: &str = "nitrox_staging";
/// Rows of the source go on expiring while it is read.
const EXPIRY_MARGIN: i64 = 3600;
const DAY: u32 = 86_400;

pub(super) struct Fill<'a> {
    pub(super) catalog: &'a Catalog<'a>,
    pub(super) table: Table<'a>,
    pub(super) rollup: Rollup<'a>,
    pub(super) create_staging: String,
}

impl Fill<'_> {
    pub(super) async fn run(&self, session: &Session<'_>) -> Result<()> {
        // A delete is not held back by the pause, and neither is an insert on another replica.
        for _ in 0..3 {
            let before = self.source_state(session).await?;
            self.stage_and_swap(session).await?;
            if self.source_state(session).await? == before {
                return Ok(session.execute(&alter::drop_table(STAGING)).await?);
            }
        }
        bail!("`{}` keeps changing; stop what deletes from it or inserts on another replica", self.source().name)
    }

    fn source(&self) -> &Table<'_> {
        &self.catalog.storages[self.rollup.source].table
    }

    /// Changes with each insert, which takes a higher block number, and with each mutation.
    async fn source_state(&self, session: &Session<'_>) -> Result<Vec<(String, String)>> {
        let (mut sql, source) =
            (Printer::new("SELECT * FROM (SELECT partition_id, toString(max(max_block_number))"), self.source());
        print_parts(&mut sql, source.name)
            .sql(" GROUP BY partition_id UNION ALL SELECT '', toString(max(create_time))");
        sql.sql(" || toString(count()) FROM system.mutations WHERE database = currentDatabase() AND table = ");
        Ok(session.clickhouse.rows(&sql.string(source.name).sql(") ORDER BY 1").finish()).await?)
    }

    async fn stage_and_swap(&self, session: &Session<'_>) -> Result<()> {
        let sources = partitions(session, self.source().name, None).await?;
        if sources.is_empty() {
            return Ok(());
        }
        let (arena, name) = (Arena::default(), self.table.name);
        let kept = self.kept(&arena, session).await?;
        session.execute(&alter::drop_table(STAGING)).await?;
        session.execute(&self.create_staging).await?;
        for (done, partition) in sources.iter().enumerate() {
            info!("filling `{name}` from partition {} of {} of `{}`", done + 1, sources.len(), self.source().name);
            session.execute(&self.stage(&arena, partition, kept)?).await?;
        }

        let mut touched = partitions(session, name, kept.map(|kept| arena.call("not", &[kept]))).await?;
        touched.extend(partitions(session, STAGING, None).await?);
        if let Some(kept) = kept.filter(|_| !touched.is_empty()) {
            let mut copy = Printer::new("INSERT INTO ");
            copy.name(STAGING)
                .sql(" SELECT * FROM ")
                .name(name)
                .sql(" WHERE ")
                .expr(kept)
                .sql(" AND _partition_id IN ");
            session.execute(&copy.list("(", ", ", &touched, |sql, id| sql.string(id)).sql(")").finish()).await?;
        }
        let staged = partitions(session, STAGING, None).await?;
        for partition in &touched {
            let drop = || Alter(name).start("DROP PARTITION ID ").string(partition).finish();
            session.execute(&if staged.contains(partition) { self.swap(partition) } else { drop() }).await?;
        }
        Ok(())
    }

    /// The condition for the rollup's rows that must stay, if it has any rows.
    async fn kept<'a>(&'a self, arena: &'a Arena, session: &Session<'_>) -> Result<Option<Expr<'a>>> {
        let Some(bucket) = self.rollup.buckets.first() else { return Ok(None) };
        let (source, mut sql) = (self.source(), Printer::new("SELECT toInt64(count())"));
        if session.clickhouse.rows::<(i64,)>(&print_parts(&mut sql, self.table.name).finish()).await? == [(0,)] {
            return Ok(None);
        }
        let seconds = |time| arena.call("toInt64", &[arena.call("toDateTime64", &[time, Expr::int(0)])]);
        let (time, start) = (seconds(Expr::Column(bucket.source)), seconds(bucket.start));
        let mut sql = Printer::new("SELECT min(");
        sql.expr(time).sql("), min(").expr(source.ttl.map_or(time, seconds)).sql(" - ").expr(time);
        let found = session.clickhouse.scan::<(i64, i64)>(&sql.sql(") FROM ").name(source.name).finish()).await?;
        let (oldest, shortest_life) = found.first().copied().unwrap_or_default();

        // A bucket that ends before the source's oldest row shows that rows have gone, by whatever means.
        let mut sql = Printer::new("SELECT 1 FROM ");
        sql.name(self.table.name).sql(" WHERE ").expr(start).sql(" + ").expr(self.width(arena, bucket));
        let older = session.clickhouse.scan::<(u8,)>(&sql.sql(" <= ").number(oldest).sql(" LIMIT 1").finish()).await?;
        let lives =
            [source.ttl.map(|_| shortest_life), retention::ceiling().map(|days| i64::from(days) * i64::from(DAY))];
        let limits = lives.into_iter().flatten().map(|life| runtime::now() - life + EXPIRY_MARGIN);
        let whole_from = limits.chain(older.first().map(|_| oldest)).max();
        Ok(whole_from.map(|limit| arena.call("less", &[start, Expr::int(limit)])))
    }

    /// The least number of seconds in a row's bucket.
    fn width<'a>(&self, arena: &'a Arena, bucket: &Bucket<'_>) -> Expr<'a>
    where
        Self: 'a,
    {
        match (bucket.grain, self.rollup.granularities) {
            (Some(Grain::Seconds(seconds)), _) => Expr::int(seconds),
            (Some(Grain::Week), _) => Expr::int(7 * DAY),
            (Some(Grain::Month), _) => Expr::int(28 * DAY),
            (None, None) => Expr::int(0),
            (None, Some(levels)) => levels.levels.iter().fold(Expr::int(0), |other, &(seconds, code)| {
                let is_level = arena.call("equals", &[Expr::Column(levels.column), Expr::int(code)]);
                arena.call("if", &[is_level, Expr::int(seconds), other])
            }),
        }
    }

    /// Sums up one partition of the source, but for the buckets that have rows which are `kept`.
    fn stage(&self, arena: &Arena, partition: &str, kept: Option<Expr<'_>>) -> nitrox_language::Result<String> {
        let only = arena.call("equals", &[Expr::Column("_partition_id"), Expr::string(partition)]);
        let rollup = Rollup { conditions: &[self.rollup.conditions, &[only]].concat(), ..self.rollup };
        let insert = ddl::fill_rollup(self.catalog, &Table { name: STAGING, ..self.table }, &rollup)?;
        let Some(kept) = kept else { return Ok(insert) };

        // A bucket can lie in several partitions, of which a killed run has filled only some.
        let is_derived = |column: Expr<'_>| rollup.dimensions.iter().any(|of| column.column() == Some(of.column));
        let mut key: Vec<_> =
            self.table.partition_by.iter().copied().filter(|part| part.columns().all(is_derived)).collect();
        key.extend(
            rollup
                .buckets
                .iter()
                .map(|bucket| bucket.column)
                .chain(rollup.granularities.map(|of| of.column))
                .map(Expr::Column),
        );
        let mut sql = Printer::default();
        sql.list(" WHERE (", ", ", &key, |sql, part| sql.expr(*part));
        sql.list(") NOT IN (SELECT DISTINCT ", ", ", &key, |sql, part| sql.expr(*part));
        Ok(insert + &sql.sql(" FROM ").name(self.table.name).sql(" WHERE ").expr(kept).sql(")").finish())
    }

    fn swap(&self, partition: &str) -> String {
        Alter(self.table.name).start("REPLACE PARTITION ID ").string(partition).sql(" FROM ").name(STAGING).finish()
    }
}

/// Those that have rows, or else rows which meet `condition`.
async fn partitions(session: &Session<'_>, table: &str, condition: Option<Expr<'_>>) -> Result<BTreeSet<String>> {
    let mut sql = Printer::new("SELECT DISTINCT ");
    match condition {
        Some(condition) => sql.sql("_partition_id FROM ").name(table).sql(" WHERE ").expr(condition),
        None => print_parts(sql.sql("partition_id"), table),
    };
    Ok(session.clickhouse.scan::<(String,)>(&sql.finish()).await?.into_iter().map(|(id,)| id).collect())
}

impl fmt::Display for Fill<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stage = self.stage(&Arena::default(), "<each>", None).map_err(|_| fmt::Error)?;
        let statements = [&self.create_staging, &stage, &self.swap("<each>"), &alter::drop_table(STAGING)];
        statements.iter().try_for_each(|sql| writeln!(f, "{sql};"))
    }
}
