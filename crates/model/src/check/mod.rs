//! The checks of meaning, which also build the catalog.
//!
//! After a mistake a check carries on with a stand-in, so that one mistake neither hides others
//! nor causes them. The result is thrown away if there was any.

mod dataset;
mod decoder;
mod deletes;
mod entity;
mod expression;
mod hooks;
mod inference;
mod replacements;
mod storage;

use std::collections::HashMap;

use nitrox_language::{Arena, Error, did_you_mean};
use nitrox_planner::catalog::{Catalog, Entity};

use crate::source::{At, Definition};
use crate::{Model, Report, Sources};

pub fn check<'a>(arena: &'a Arena, sources: &'a Sources) -> Result<Model<'a>, Report> {
    let cx = Checker { arena, sources };
    unique(&sources.datasets, "dataset", |spec| &spec.name);
    unique(&sources.entities, "entity", |spec| &spec.name);
    unique(&sources.mixins, "mixin", |spec| &spec.name);
    unique(&sources.storages, "storage", |spec| &spec.name);

    let storages = storage::check_all(cx);
    let entities = entity::check_all(cx, &storages);
    let catalog = Catalog {
        datasets: arena.slice(&dataset::check_all(cx, &storages, &entities)),
        entities: arena.slice(&entities),
        storages: arena.alloc_slice_fill_iter(storages.iter().map(|checked| checked.storage)),
        storage_entities: arena.slice(&entity::of_storages(cx, &storages, &entities)),
    };
    let functions = hooks::signatures(cx);
    let mut decoders = decoder::check_all(cx, &storages, &functions);
    for decoder in &mut decoders {
        decoder.replacer = replacements::check(cx, &storages, &functions, decoder.storage);
        decoder.deletes = deletes::check(cx, &catalog, &storages, decoder.storage);
    }

    let mut demo_queries = Vec::new();
    for file in &sources.demos {
        if file.path.extension().is_some_and(|extension| extension == "snql") {
            demo_queries.push(file.path.as_path());
        } else if decoders.iter().all(|decoder| decoder.demo != Some(&file.path)) {
            file.root().fail("a demo file is `<storage>.jsonl`, for a storage that takes messages, or `*.snql`");
        }
    }
    let hook_files = sources.hooks.iter().map(|file| file.path.as_path()).collect();
    match sources.report() {
        Some(report) => Err(report),
        None => Ok(Model { catalog, decoders, hook_files, demo_queries }),
    }
}

/// What every check has at hand.
#[derive(Clone, Copy)]
struct Checker<'a> {
    arena: &'a Arena,
    sources: &'a Sources,
}

impl<'a> Checker<'a> {
    /// The position of `name` among `names`, which are those of one kind of definition.
    fn find<'n>(
        self,
        at: At<'_>,
        kind: &str,
        name: &str,
        names: impl Iterator<Item = &'n str> + Clone,
    ) -> Option<usize> {
        let found = names.clone().position(|known| known == name);
        if found.is_none() && !self.sources.may_define(name) {
            at.report(Error::new(format!("there is no {kind} `{name}`")).hint(did_you_mean(name, names)));
        }
        found
    }

    /// The entity called `name`, unless there is none or it has a mistake.
    fn entity<'e>(self, at: At<'_>, name: &str, entities: &'e [Entity<'a>]) -> Option<(usize, &'e Entity<'a>)> {
        self.find(at, "entity", name, self.sources.entities.iter().map(|entity| entity.spec.name.as_str()))?;
        entities.iter().enumerate().find(|(_, entity)| entity.name == name)
    }

    fn names(self, names: &'a [String]) -> &'a [&'a str] {
        self.arena.alloc_slice_fill_iter(names.iter().map(String::as_str))
    }

    fn format(self, text: std::fmt::Arguments<'_>) -> &'a str {
        self.arena.text(&text.to_string())
    }
}

/// Whether `name` can be written in a query and in a URL as it is.
fn check_name(at: At<'_>, name: &str) {
    let mut characters = name.chars();
    let first = characters.next().is_some_and(|c| c.is_ascii_alphabetic() || c == '_');
    if !first || !characters.all(|c| c.is_ascii_alphanumeric() || c == '_') {
        at.fail(format!("`{name}` is not a name: use letters, digits and `_`, and start with a letter"));
    }
}

fn unique<T>(definitions: &[Definition<T>], kind: &str, name: impl Fn(&T) -> &String) {
    let mut seen = HashMap::new();
    for definition in definitions {
        let (name, at) = (name(&definition.spec), definition.at().key("name"));
        check_name(at, name);
        if let Some(first) = seen.insert(name, at) {
            at.fail(format!("the {kind} `{name}` is also defined in {}", first.path()));
        }
    }
}
