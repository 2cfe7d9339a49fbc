//! Clears the flags whose old rows ClickHouse has merged away.

use std::collections::{BTreeSet, HashMap};

use nitrox_planner::sql::Printer;

use super::flag::{Flag, Stage, partition_key};
use super::journal::Journal;
use crate::clickhouse::Error;
use crate::clusters::Shard;
use crate::retention;

/// For how many seconds a replacement that changes no rows hides the values that it retires.
const HIDDEN_FOR: i64 = 12 * 3600;

/// `patience` is the seconds for which ClickHouse is left to merge by itself.
pub(super) async fn merged(journal: Journal<'_>, shards: &[&Shard], patience: u32) -> Result<(), Error> {
    let overdue = clear(journal, shards, patience).await?;
    for (shard, partition) in &overdue {
        retention::merge_partition(shards[*shard].writer(), journal.storage.table.name, partition, &[]).await?;
    }
    if !overdue.is_empty() {
        clear(journal, shards, patience).await?;
    }
    Ok(())
}

/// Returns the shards and partitions that have kept a flag waiting for too long.
async fn clear(journal: Journal<'_>, shards: &[&Shard], patience: u32) -> Result<BTreeSet<(usize, String)>, Error> {
    let flags = journal.flags().await?;
    let second_parts =
        if flags.is_empty() { HashMap::new() } else { second_parts(journal.storage.table.name, shards).await? };
    let (mut settled, mut kept, mut overdue) = (Vec::new(), Vec::<&Flag>::new(), BTreeSet::new());
    for flag in flags.iter().filter(|flag| flag.stage == Stage::Applied) {
        // Once one part holds every block up to the new rows', a merge has seen both versions of each row.
        let if_apart = |(key, block): (&String, &i64)| second_parts.get(key).filter(|(first, _)| first <= block);
        let apart: Vec<_> = flag.unmerged.iter().filter_map(if_apart).map(|(_, place)| place.clone()).collect();
        let is_hiding = !flag.rewrites && !flag.retires.is_empty() && flag.age < HIDDEN_FOR;
        if apart.is_empty() && !is_hiding && !kept.iter().any(|earlier| flag.revives(earlier)) {
            settled.push(flag.id.as_str());
        } else if !flag.retires.is_empty() {
            kept.push(flag);
        }
        if flag.age >= patience.into() {
            overdue.extend(apart);
        }
    }
    journal.forget(&settled).await?;
    Ok(overdue)
}

/// The first block of the second part, in each partition that has several parts on any replica, with
/// the partition's shard and id.
async fn second_parts(table: &str, shards: &[&Shard]) -> Result<HashMap<String, (i64, (usize, String))>, Error> {
    let mut sql = Printer::new("SELECT partition_id, arraySort(groupArray(min_block_number))[2]");
    retention::print_parts(&mut sql, table).sql(" GROUP BY partition_id HAVING count() > 1");
    let (sql, mut found) = (sql.finish(), HashMap::new());
    for (number, shard) in shards.iter().enumerate() {
        for replica in &shard.replicas {
            shard.catch_up(replica, table).await?;
            for (partition, block) in replica.rows::<(String, i64)>(&sql).await? {
                let (first, _) = found.entry(partition_key(number, &partition)).or_insert((block, (number, partition)));
                *first = block.min(*first);
            }
        }
    }
    Ok(found)
}
