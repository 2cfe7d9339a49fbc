//! A batch's blocks, on their way to ClickHouse.

use std::collections::HashMap;

use nitrox_planner::catalog::Storage;

use super::block::Block;
use super::set_aside::{DEAD_LETTERS, REPLACEMENTS};
use super::{Counts, probe};
use crate::clickhouse;
use crate::clusters::{Cluster, Clusters};

/// Why ClickHouse will not take the rows of some messages, by their ids.
pub(crate) type Refused = HashMap<u64, String>;

/// Starts the reason of a dead letter that must not be replayed, since that would store its row twice.
pub(super) const PARTLY_STORED: &str = "the table has the row, but a view refuses it";

pub(crate) struct Sealed {
    pub(super) storage: &'static Storage<'static>,
    pub(super) refusals: Block,
    /// Of each slice.
    pub(super) rows: Vec<Rows>,
    pub(super) replacements: Block,
    pub(super) dead_letters: Block,
    pub(super) refused: Refused,
    /// Stands for which messages these are and what each decoded to, in any order.
    pub(super) digest: u64,
    pub(crate) counts: Counts,
}

pub(super) struct Rows {
    pub(super) block: Block,
    /// The id of each message that made some, and the number of rows up to its last.
    pub(super) makers: Vec<(u64, usize)>,
}

/// Proof that all of a batch is in ClickHouse. Offsets are committed and requests answered with it.
pub(crate) struct Stored(());

pub(crate) enum Outcome {
    Stored(Stored),
    /// The batch is to be made again with these, and stored under the same token: a table that has
    /// taken the rows already then keeps what it has.
    Refused(Refused),
}

impl Sealed {
    /// Tables drop what they have already taken under `token`, and keep equal rows under another.
    pub(crate) async fn store(&mut self, clusters: &Clusters, token: &str) -> Result<Outcome, clickhouse::Error> {
        let home = clusters.home_cluster();
        // Once the other rows have used up the token, no later try could tell that these are missing.
        self.refusals.send(home, DEAD_LETTERS.name, &format!("{token}-refused-{}", self.refusals.rows)).await?;
        for (rows, cluster) in self.rows.iter_mut().zip(clusters.holding(self.storage.set)) {
            match rows.block.send(cluster, cluster.name_of(&self.storage.table), token).await {
                Err(error) if error.may_be_about_rows() => {
                    return rows.find_refused(cluster, &self.refused, true).await?.map(Outcome::Refused).ok_or(error);
                }
                Err(error) if error.may_be_pause() => {
                    crate::migrate::lift_abandoned_pause(cluster, &self.storage.table).await;
                    return Err(error);
                }
                sent => sent?,
            }
        }
        // A replacement is never stored before the rows that it is about.
        self.replacements.send(home, REPLACEMENTS.name, token).await?;
        self.dead_letters.send(home, DEAD_LETTERS.name, token).await?;
        Ok(Outcome::Stored(Stored(())))
    }

    /// What [`Self::store`] would find refused, without storing anything.
    pub(super) async fn try_out(&self, clusters: &Clusters) -> Result<Option<Refused>, clickhouse::Error> {
        for (rows, cluster) in self.rows.iter().zip(clusters.holding(self.storage.set)) {
            if rows.block.rows > 0
                && let Some(refused) = rows.find_refused(cluster, &self.refused, false).await?
            {
                return Ok(Some(refused));
            }
        }
        Ok(None)
    }
}

impl Rows {
    /// Adds to `earlier`, unless it finds none.
    async fn find_refused(
        &self,
        cluster: &Cluster,
        earlier: &Refused,
        was_sent: bool,
    ) -> Result<Option<Refused>, clickhouse::Error> {
        let probe::Findings { rows, only_views } = probe::refused_rows(cluster.shards[0].writer(), &self.block).await?;
        if rows.is_empty() {
            return Ok(None);
        }
        let what = if was_sent && only_views { PARTLY_STORED } else { "ClickHouse refuses the row" };
        let mut refused = earlier.clone();
        for (row, error) in rows {
            let maker = self.makers.get(self.makers.partition_point(|(_, end)| *end <= row));
            refused.extend(maker.map(|(id, _)| (*id, format!("{what}: {error}"))));
        }
        Ok(Some(refused))
    }
}
