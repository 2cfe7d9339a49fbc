//! What the definitions tell people of an entity. The nearest one that says anything is heard.

use std::collections::BTreeMap;

use nitrox_language::snql::{self, Bindings};

use super::layers::Layers;
use crate::check::Checker;
use crate::check::storage::{Checked, lineage};

pub(super) fn of_entity<'a>(storages: &[Checked<'a>], storage: usize, layers: &Layers<'a>) -> Option<&'a str> {
    layers.own().spec.description.as_deref().or(storages[storage].definition.spec.description.as_deref())
}

pub(super) fn example<'a>(cx: Checker<'a>, layers: &Layers<'a>) -> Option<&'a str> {
    let text = layers.own().spec.example.as_deref()?.trim_end();
    layers.own().at().key("example").check(text, snql::parse_statement(cx.arena, text, Bindings::default()))?;
    Some(text)
}

pub(super) fn of_fields<'a>(
    cx: Checker<'a>,
    storages: &[Checked<'a>],
    storage: usize,
    layers: &Layers<'a>,
) -> &'a [(&'a str, &'a str)] {
    let mut described = BTreeMap::new();
    for column in lineage(storages, storage).flat_map(|index| &storages[index].declared) {
        if let Some(text) = column.details.and_then(|details| details.description.as_deref()) {
            described.entry(column.whole.name).or_insert(text);
        }
    }
    for layer in layers.base_first() {
        let mixin = |name: &String| cx.sources.mixins.iter().find(|mixin| mixin.spec.name == *name);
        let included = layer.spec.include.iter().filter_map(mixin).flat_map(|mixin| &mixin.spec.columns);
        let columns = included.chain(&layer.spec.columns);
        described.extend(columns.filter_map(|(name, column)| Some((name.as_str(), column.description.as_deref()?))));
    }
    cx.arena.alloc_slice_fill_iter(described)
}
