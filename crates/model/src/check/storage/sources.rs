//! The storages from which another derives.

use crate::source::{At, Definition};
use crate::spec;

pub(super) fn parent_of(definition: &Definition<spec::Storage>) -> Option<(At<'_>, &str)> {
    let spec = &definition.spec;
    let (key, parent) = [("rollup_of", &spec.rollup_of), ("twin_of", &spec.twin_of)]
        .into_iter()
        .find_map(|(key, parent)| Some((key, parent.as_deref()?)))?;
    Some((definition.at().key(key), parent))
}

/// Its parent, or the storages that it merges.
pub(super) fn sources_of(definition: &Definition<spec::Storage>) -> impl Iterator<Item = (At<'_>, &str)> {
    let at = definition.at().key("merge_of").key("storages");
    let merged = definition.spec.merge_of.iter().flat_map(|merge| merge.storages.iter().enumerate());
    parent_of(definition).into_iter().chain(merged.map(move |(index, name)| (at.item(index), name.as_str())))
}

/// Reports a cycle among storages that all wait for one another, and picks one that is on it.
pub(super) fn break_cycle(waiting: &[&Definition<spec::Storage>]) -> usize {
    let parent = |index: usize| {
        let position = |(_, name)| waiting.iter().position(|other| other.spec.name == name);
        sources_of(waiting[index]).find_map(position).unwrap_or(index)
    };
    let start = (0..waiting.len()).fold(0, |index, _| parent(index));
    let rest = std::iter::successors(Some(parent(start)), |index| (*index != start).then(|| parent(*index)));
    let names: Vec<_> = [start].into_iter().chain(rest).map(|index| waiting[index].spec.name.as_str()).collect();
    if let Some((at, _)) = sources_of(waiting[start]).find(|(_, source)| *source == names[1]) {
        at.fail(format!("these storages derive from one another in a cycle: {}", names.join(" -> ")));
    }
    start
}
