//! How far one replacement has come, and what that means for queries.

use std::collections::{BTreeMap, HashMap};

use nitrox_planner::TenantFlags;
use serde::{Deserialize, Serialize};

/// A replacement's flag only ever moves down this list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Stage {
    /// Its new rows may be there, wholly or in part.
    #[default]
    Announced,
    /// The hook cannot read the message, which is kept.
    Refused,
    Applied,
}

/// A row of the flags' table, whose first columns are in this order.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Flag {
    /// The message's `entry` in the journal.
    #[serde(rename = "entry")]
    pub(super) id: String,
    pub(super) stage: Stage,
    pub(super) tenant: String,
    /// False where it only hides what it retires.
    pub(super) rewrites: bool,
    pub(super) retires: Vec<u64>,
    /// The value that new rows get in the `retire` column.
    pub(super) assigns: Option<u64>,
    /// The partitions that may hold old rows, each with a block number that is no lower than the new rows'.
    /// They are named by [`partition_key`].
    pub(super) unmerged: BTreeMap<String, i64>,
    /// Why it was refused.
    pub(super) reason: String,
    /// Seconds since it reached its stage, by ClickHouse's clock.
    #[serde(skip_serializing)]
    pub(super) age: i64,
}

impl Flag {
    /// Whether it puts rows under a value that `earlier` has queries leave out.
    pub(super) fn revives(&self, earlier: &Self) -> bool {
        self.tenant == earlier.tenant && self.assigns.is_some_and(|value| earlier.retires.contains(&value))
    }
}

/// Names a partition of one of the storage's shards.
pub(super) fn partition_key(shard: usize, partition: &str) -> String {
    if shard == 0 { partition.to_owned() } else { format!("{shard}/{partition}") }
}

/// `flags` are in the order of their replacements.
pub(super) fn by_tenant(flags: &[Flag]) -> HashMap<String, TenantFlags> {
    let mut tenants: HashMap<String, TenantFlags> = HashMap::new();
    for flag in flags {
        let tenant = tenants.entry(flag.tenant.clone()).or_default();
        match flag.stage {
            _ if !flag.rewrites => tenant.hidden.extend(&flag.retires),
            Stage::Applied if flag.unmerged.is_empty() => {}
            Stage::Applied if !flag.retires.is_empty() => tenant.retired.extend(&flag.retires),
            _ => tenant.needs_final = true,
        }
        if let Some(value) = flag.assigns {
            tenant.hidden.retain(|hidden| *hidden != value);
            tenant.needs_final |= tenant.retired.contains(&value);
        }
    }
    tenants.retain(|_, flags| *flags != TenantFlags::default());
    tenants
}

#[cfg(test)]
mod tests {
    use super::*;

    fn moved(from: u64, to: u64) -> Flag {
        let unmerged = BTreeMap::from([("all".to_owned(), 1)]);
        Flag {
            stage: Stage::Applied,
            rewrites: true,
            retires: vec![from],
            assigns: Some(to),
            unmerged,
            ..Flag::default()
        }
    }

    fn effect(flags: &[Flag]) -> (bool, Vec<u64>, Vec<u64>) {
        let TenantFlags { needs_final, retired, hidden } = by_tenant(flags).remove("").unwrap_or_default();
        (needs_final, retired, hidden)
    }

    #[test]
    fn values_stand_in_for_final_only_once_the_new_rows_are_there() {
        assert_eq!(effect(&[Flag { stage: Stage::Announced, ..moved(1, 2) }]), (true, vec![], vec![]));
        assert_eq!(effect(&[moved(1, 2), moved(2, 3)]), (false, vec![1, 2], vec![]));
        assert_eq!(effect(&[Flag { unmerged: BTreeMap::new(), ..moved(1, 2) }]), (false, vec![], vec![]));
    }

    #[test]
    fn rows_that_return_to_a_value_are_not_left_out() {
        assert!(effect(&[moved(1, 2), moved(2, 1)]).0);
        assert!(effect(&[moved(1, 1)]).0);
        let hide = Flag { retires: vec![2, 5], ..Flag::default() };
        assert_eq!(effect(&[hide, moved(1, 2)]), (false, vec![1], vec![5]));
    }
}
