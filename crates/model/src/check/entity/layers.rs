//! An entity's definition, with those that it extends.

use crate::check::Checker;
use crate::source::Definition;
use crate::spec;

/// The entity's own first.
pub(super) struct Layers<'a>(Vec<&'a Definition<spec::Entity>>);

impl<'a> Layers<'a> {
    pub(super) fn of(cx: Checker<'a>, mut definition: &'a Definition<spec::Entity>) -> Option<Self> {
        let (all, mut layers) = (&cx.sources.entities, vec![definition]);
        while let Some(name) = &definition.spec.extends {
            let at = definition.at().key("extends");
            definition = &all[cx.find(at, "entity", name, all.iter().map(|entity| entity.spec.name.as_str()))?];
            if layers.iter().any(|layer| std::ptr::eq(*layer, definition)) {
                // One report is enough: that of the cycle's first entity by name.
                let names: Vec<_> = layers.iter().chain([&definition]).map(|layer| layer.spec.name.as_str()).collect();
                if std::ptr::eq(layers[0], definition) && names.iter().min() == names.first() {
                    let message = format!("these entities extend one another in a cycle: {}", names.join(" -> "));
                    definition.at().key("extends").fail(message);
                }
                return None;
            }
            layers.push(definition);
        }
        Some(Self(layers))
    }

    pub(super) fn own(&self) -> &'a Definition<spec::Entity> {
        self.0[0]
    }

    /// The first definition that gives some key, or else the entity's own.
    pub(super) fn nearest(&self, gives: impl Fn(&spec::Entity) -> bool) -> &'a Definition<spec::Entity> {
        self.0.iter().copied().find(|layer| gives(&layer.spec)).unwrap_or(self.own())
    }

    /// The first value that is given for some key.
    pub(super) fn first<T>(&self, value: impl Fn(&'a spec::Entity) -> Option<T>) -> Option<T> {
        self.0.iter().find_map(|layer| value(&layer.spec))
    }

    /// In the order in which each adds to the ones before it.
    pub(super) fn base_first(&self) -> impl Iterator<Item = &'a Definition<spec::Entity>> {
        self.0.iter().rev().copied()
    }
}
