//! What is wrong with the config file's clusters, given the definitions.

use std::collections::{BTreeSet, HashSet};

use nitrox_language::{Expr, Type, did_you_mean, functions};
use nitrox_planner::catalog::{Catalog, Engine, Storage, Table};

use super::layout::{described, numbers, slices};
use crate::config::{self, Cluster};
use crate::{Datasets, Writer};

pub(super) fn mistakes(datasets: &Datasets) -> Vec<String> {
    let (catalog, clusters) = (datasets.catalog, &config::get().clusters);
    let sets: BTreeSet<_> = catalog.storages.iter().map(|storage| storage.set).collect();
    let (mut mistakes, mut names) = (Vec::new(), HashSet::new());
    for cluster in clusters {
        let repeated = (!names.insert(&cluster.name)).then(|| "another cluster has this name".to_owned());
        let own = repeated.into_iter().chain(of_nodes(cluster)).chain(of_names(datasets, &sets, cluster));
        mistakes.extend(own.map(|mistake| format!("`{}`: {mistake}", cluster.name)));
    }
    mistakes.extend(sets.iter().filter_map(|set| of_slices(set)));
    for writer in datasets.writers {
        let own = [of_shard_key(writer.storage), of_slice_key(writer), of_topics(writer)].into_iter().flatten();
        mistakes.extend(own.map(|mistake| format!("the storage `{}` {mistake}", writer.storage.name)));
    }
    mistakes.extend(of_joins(catalog));
    mistakes
}

fn of_nodes(cluster: &Cluster) -> impl Iterator<Item = String> {
    let Cluster { shards, cluster_name, query_nodes, read_only, .. } = cluster;
    let replicas: Vec<_> = shards.iter().flatten().collect();
    let all: HashSet<_> = replicas.iter().copied().chain(query_nodes).collect();
    let readers = read_only.as_ref().map_or(&[][..], |read_only| &read_only.nodes);
    let is_entry = |node| query_nodes.contains(node) || shards.iter().any(|shard| shard.first() == Some(node));
    let needs_distributed = shards.len() > 1
        || !query_nodes.is_empty()
        || readers.iter().any(|node| !replicas.contains(&node))
        || read_only.as_ref().is_some_and(|read_only| read_only.cluster_name.is_some());
    let rules = [
        (shards.is_empty() || shards.iter().any(Vec::is_empty), "it needs a shard, and each shard needs a node"),
        (all.len() < replicas.len() + query_nodes.len(), "a node is listed twice in `shards` and `query_nodes`"),
        (
            needs_distributed && cluster_name.is_none(),
            "several shards, or nodes that hold no rows, need `cluster_name`: the shards' name in `remote_servers`",
        ),
        (read_only.is_some() && readers.is_empty(), "`read_only` needs a node"),
        (readers.iter().any(is_entry), "a `read_only` node cannot be a shard's first, or a query node"),
    ];
    rules.into_iter().filter(|(is_broken, _)| *is_broken).map(|(_, rule)| rule.to_owned())
}

fn of_names(datasets: &Datasets, sets: &BTreeSet<&str>, cluster: &Cluster) -> Vec<String> {
    let unknown = cluster.storage_sets.iter().filter(|set| !sets.contains(set.as_str())).map(|set| {
        let all = || format!("there are {}", Vec::from_iter(sets.iter().copied()).join(", "));
        format!("there is no storage set `{set}`; {}", did_you_mean(set, sets.iter().copied()).unwrap_or_else(all))
    });
    let writers =
        datasets.writers.iter().filter(|writer| cluster.storage_sets.iter().any(|set| set == writer.storage.set));
    let topics: Vec<_> = writers.flat_map(|writer| writer.topics).copied().collect();
    let renamed = cluster.slice.iter().flat_map(|slice| &slice.topics).filter_map(|(topic, own)| match () {
        () if !topics.contains(&topic.as_str()) => Some(format!("none of its storages reads the topic `{topic}`")),
        () => (!config::is_topic(own)).then(|| format!("Kafka takes no topic called {own:?}")),
    });
    unknown.chain(renamed).collect()
}

fn of_slices(set: &str) -> Option<String> {
    let (count, slices) = (described(set).count(), slices(set));
    if count > 1 && slices.len() < count {
        return Some(format!("several clusters hold `{set}`, so each needs `slice`"));
    }
    let by = &slices.first()?.by;
    if let Some(other) = slices.iter().find(|slice| slice.by != *by) {
        return Some(format!("`{set}` is sliced both by `{by}` and by `{}`", other.by));
    }
    let holders = |remainder| slices.iter().filter(|slice| slice.holds(remainder)).count();
    let odd = (0..=u8::MAX).find(|remainder| holders(*remainder) != 1)?;
    Some(format!("each remainder from 0 to 255 needs one slice of `{set}`, and {odd} has {}", holders(odd)))
}

fn of_shard_key(storage: &Storage<'_>) -> Option<&'static str> {
    described(storage.set).find(|(_, cluster)| cluster.shards.len() > 1)?;
    let Some(key) = storage.table.shard_by else { return Some("has no `table.shard_by`, so it cannot be sharded") };
    if !functions::is_plain(key) {
        return Some("needs a `shard_by` that is the same each time, or a retried insert would lose rows");
    }
    parts_versions(&storage.table, key)
        .then_some("needs a `shard_by` that is made from its `order_by`, so that a row's versions are on one shard")
}

fn of_slice_key(writer: &Writer) -> Option<&'static str> {
    let by = &slices(writer.storage.set).first()?.by;
    let mut is_decoded = false;
    (writer.new_decoder)().visit(&mut |name, _, _| is_decoded |= name == by);
    if !is_decoded || !writer.storage.column(by).is_some_and(|column| matches!(column.ty, Type::UInt(_) | Type::Int(_)))
    {
        return Some("can be sliced only by an integer column that it reads from messages, and that is not nullable");
    }
    parts_versions(&writer.storage.table, Expr::Column(by))
        .then_some("can be sliced only by a column of its `order_by`, so that a row's versions are in one slice")
}

/// Whether two rows that replace one another can differ in `key`.
fn parts_versions(table: &Table<'_>, key: Expr<'_>) -> bool {
    fn varies(sort_key: &[Expr<'_>], node: Expr<'_>) -> bool {
        !sort_key.contains(&node) && (node.column().is_some() || node.children().any(|child| varies(sort_key, child)))
    }
    table.engine.keeps_versions() && varies(table.order_by, key)
}

fn of_topics(writer: &Writer) -> Option<&'static str> {
    let slices = slices(writer.storage.set);
    let topics = || slices.iter().flat_map(|slice| writer.topics.iter().map(|topic| slice.topic(topic)));
    let is_shared = topics().eq(slices.iter().flat_map(|_| writer.topics.iter().copied()));
    (!is_shared && topics().collect::<HashSet<_>>().len() < topics().count())
        .then_some("has slices that share a topic and slices that do not: give each its own `topics`, or none")
}

/// One statement reads both sides of a join, and all tables of a merge.
fn of_joins(catalog: &Catalog<'_>) -> BTreeSet<String> {
    let (storages, mut pairs) = (catalog.storages, Vec::new());
    let served_by = |name: &str| {
        let entity = catalog.entities.iter().find(|entity| entity.name == name);
        let all = entity.into_iter().flat_map(|e| e.alternatives.iter().map(|other| other.storage).chain([e.storage]));
        all.map(|index| &storages[index]).collect::<Vec<_>>()
    };
    for entity in catalog.entities {
        for right in entity.relationships.iter().flat_map(|relationship| served_by(relationship.entity)) {
            pairs.extend(served_by(entity.name).into_iter().map(|left| (left, right, "joined")));
        }
    }
    for merge in storages {
        let Engine::Merge(tables, _) = merge.table.engine else { continue };
        let merged = storages.iter().filter(|other| tables.contains(&other.table.name));
        pairs.extend(merged.map(|other| (merge, other, "read as one")));
    }
    let apart = pairs.into_iter().filter(|(left, right, _)| numbers(left.set) != numbers(right.set));
    let describe = |(left, right, how): (&Storage<'_>, &Storage<'_>, _)| {
        let (one, other) = (left.set.min(right.set), left.set.max(right.set));
        format!("the storage sets `{one}` and `{other}` are {how}, so they must be on the same clusters")
    };
    apart.map(describe).collect()
}
