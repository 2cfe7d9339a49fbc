//! Applies the journal's messages, one at a time and in each tenant's order.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use nitrox_decode::{Context, Invalid, Origin};
use nitrox_language::Arena;
use nitrox_planner::catalog::Storage;
use tracing::{debug, warn};
use uuid::Uuid;

use super::flag::{Flag, Stage, partition_key};
use super::journal::Journal;
use super::rewrite::{self, Rewrite};
use super::{Replacer, lease, once};
use crate::clickhouse::{ClickHouse, Error};
use crate::clusters::Shard;
use crate::metrics::Counter;
use crate::runtime;

static DONE: Counter = Counter::new("nitrox_replacements_total", "Replacements that were applied or refused.");

const WHILE_BUSY: Duration = Duration::from_millis(250);

/// Applies as many messages as one wait for the leases is shared by.
pub(super) async fn pending(journal: Journal<'_>, shards: &[&Shard], replacer: &'static Replacer) -> Result<(), Error> {
    let (messages, storage) = (journal.pending().await?, journal.storage);
    if messages.is_empty() {
        return Ok(());
    }
    let read_all = move || messages.into_iter().map(|(id, payload)| read(storage, replacer, id, &payload.0)).collect();
    let steps: Vec<(Flag, Option<Rewrite>)> = runtime::blocking(read_all).await;
    // One that ClickHouse keeps refusing comes round every few seconds, and is announced once.
    let announced = journal.announced().await?;
    let is_news = |flag: &&Flag| flag.stage != Stage::Announced || !announced.contains(&flag.id);
    journal.write(steps.iter().map(|(flag, _)| flag).filter(is_news)).await?;
    let (steps, done): (Vec<_>, Vec<_>) = steps.into_iter().partition(|(flag, _)| flag.stage == Stage::Announced);
    done.iter().for_each(|(flag, _)| report(storage.name, flag));
    if !steps.is_empty() {
        lease::outlast().await;
    }
    let (mut stuck, mut outcome) = (HashSet::new(), Ok(()));
    for (mut flag, rewrite) in steps {
        if stuck.contains(&flag.tenant) {
            continue;
        }
        match apply(journal, shards, &mut flag, rewrite).await {
            // Other tenants have other rows, and need not wait.
            Err(error) if error.is_answer() => {
                stuck.insert(flag.tenant);
                outcome = outcome.and(Err(error));
            }
            applied => applied?,
        }
    }
    outcome
}

async fn apply(
    journal: Journal<'_>,
    shards: &[&Shard],
    flag: &mut Flag,
    rewrite: Option<Rewrite>,
) -> Result<(), Error> {
    let storage = journal.storage;
    for (number, shard) in shards.iter().enumerate() {
        let (Some(Rewrite { insert, unmerged }), node) = (&rewrite, shard.writer()) else { break };
        shard.catch_up(node, storage.table.name).await?;
        run_alone(node, storage, &once::guard(journal, node, insert.clone(), &flag.id)).await?;
        once::close(journal, node, &flag.id).await?;
        note_unmerged(flag, number, node, unmerged).await?;
    }
    flag.stage = Stage::Applied;
    journal.write([&*flag]).await?;
    report(storage.name, flag);
    Ok(())
}

/// Adds to `flag` the partitions that `sql` finds on the writer of shard `number`.
pub(super) async fn note_unmerged(flag: &mut Flag, number: usize, node: &ClickHouse, sql: &str) -> Result<(), Error> {
    let found = node.scan::<(String, i64)>(sql).await?;
    flag.unmerged.extend(found.iter().map(|(partition, block)| (partition_key(number, partition), *block)));
    Ok(())
}

fn read(storage: &Storage<'_>, replacer: &Replacer, id: String, payload: &[u8]) -> (Flag, Option<Rewrite>) {
    let arena = Arena::default();
    let cx = Context::new(&arena, Origin::default(), runtime::now());
    // Hooks are users' code, and one message must not stop the others.
    let replacement = catch_unwind(AssertUnwindSafe(|| (replacer.read)(&cx, payload)));
    let planned = (replacement.unwrap_or_else(|_| Err(Invalid::new("the hook panicked"))))
        .and_then(|some| some.map(|replacement| rewrite::plan(&arena, storage, replacer.of, replacement)).transpose());
    match planned {
        Ok(Some((flag, rewrite))) => (Flag { id, ..flag }, rewrite),
        Ok(None) => (Flag { id, stage: Stage::Applied, ..Flag::default() }, None),
        Err(invalid) => (Flag { id, stage: Stage::Refused, reason: invalid.to_string(), ..Flag::default() }, None),
    }
}

/// ClickHouse runs one statement at a time under an id, and `insert` does nothing once its message is
/// applied. So neither another replacer nor a statement that outlived its replacer can undo a later change.
async fn run_alone(node: &ClickHouse, storage: &Storage<'_>, insert: &str) -> Result<(), Error> {
    let id = format!("nitrox-replace-{}-{}", node.database(), storage.name);
    // Each attempt may insert other rows, so each has a token of its own.
    let token = Uuid::new_v4().to_string();
    let own = [("query_id", &*id), ("insert_deduplication_token", &token), ("max_threads", "1")];
    let of_reads = storage.query_settings.iter().filter(|(name, _)| *name != "max_execution_time");
    let settings: Vec<_> = of_reads.copied().chain(own).collect();
    loop {
        match node.execute_long(insert, &settings).await {
            Err(error) if error.is_id_taken() => tokio::time::sleep(WHILE_BUSY).await,
            outcome => return outcome,
        }
    }
}

fn report(storage: &str, flag: &Flag) {
    let is_refused = flag.stage == Stage::Refused;
    DONE.add(&[("storage", storage), ("outcome", if is_refused { "refused" } else { "applied" })], 1);
    if is_refused {
        warn!(
            storage,
            entry = flag.id,
            "a replacement cannot be applied, and stays in nitrox_replacements: {}",
            flag.reason
        );
    } else {
        debug!(storage, entry = flag.id, tenant = flag.tenant, "applied a replacement");
    }
}
