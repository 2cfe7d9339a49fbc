//! The files of a folder of definitions, and the places in them.

mod conform;
mod place;
mod report;
mod single;
mod tree;

use std::path::Path;
use std::{fs, io};

use nitrox_language::{Error, did_you_mean};
use serde::de::DeserializeOwned;

pub(crate) use self::place::{At, File};
pub use self::report::Report;
pub use self::single::read_yaml;
use crate::spec;

/// Everything in a folder of definitions, read and checked for structure.
#[derive(Default)]
pub struct Sources {
    pub(crate) datasets: Vec<Definition<spec::Dataset>>,
    pub(crate) entities: Vec<Definition<spec::Entity>>,
    pub(crate) mixins: Vec<Definition<spec::Mixin>>,
    pub(crate) storages: Vec<Definition<spec::Storage>>,
    /// YAML files too broken to tell what they define.
    pub(crate) unreadable: Vec<File>,
    pub(crate) hooks: Vec<File>,
    pub(crate) demos: Vec<File>,
}

pub(crate) struct Definition<T> {
    pub(crate) spec: T,
    file: File,
}

impl<T> Definition<T> {
    pub(crate) fn at(&self) -> At<'_> {
        self.file.root()
    }
}

impl Sources {
    /// Reads the YAML files, `hooks.rs` files and `demo` folders at any depth under `folder`,
    /// except in hidden folders and those named `tests`.
    pub fn read(folder: &Path) -> io::Result<Self> {
        let mut sources = Self::default();
        sources.read_folder(folder, &spec::json_schemas())?;
        if sources.files().next().is_none() {
            return Err(io::Error::other(format!("{}: there is no YAML file here", folder.display())));
        }
        Ok(sources)
    }

    fn read_folder(&mut self, folder: &Path, schemas: &[(&str, schemars::Schema)]) -> io::Result<()> {
        let entries = fs::read_dir(folder).map_err(naming(folder))?;
        let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        paths.sort();
        for path in paths {
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let read = || fs::read_to_string(&path).map(|text| File::new(path.clone(), text)).map_err(naming(&path));
            if name.starts_with('.') || name == "tests" {
                continue;
            } else if path.is_dir() {
                self.read_folder(&path, schemas)?;
            } else if name.ends_with(".yaml") || name.ends_with(".yml") {
                self.add_yaml(read()?, schemas);
            } else if name == "hooks.rs" {
                self.hooks.push(read()?);
            } else if folder.ends_with("demo") {
                self.demos.push(read()?);
            }
        }
        Ok(())
    }

    fn add_yaml(&mut self, mut file: File, schemas: &[(&str, schemars::Schema)]) {
        let parsed = file.parse_yaml();
        let at = file.root().key("kind");
        let kind = at.text().unwrap_or_default();
        let Some((kind, schema)) = schemas.iter().find(|(known, _)| *known == kind) else {
            let message = match at.text() {
                Some(kind) => format!("there is no kind `{kind}`"),
                None => "the file does not say its `kind`".to_owned(),
            };
            if parsed {
                at.report(Error::new(message).hint(did_you_mean(kind, schemas.iter().map(|(kind, _)| *kind))));
            }
            return self.unreadable.push(file);
        };
        let mut value = conform::conform(file.root(), schema.as_value());
        value.as_mapping_mut().map(|keys| keys.remove("kind"));
        file.seal();
        match *kind {
            "dataset" => define(&mut self.datasets, &mut self.unreadable, file, value),
            "entity" => define(&mut self.entities, &mut self.unreadable, file, value),
            "mixin" => define(&mut self.mixins, &mut self.unreadable, file, value),
            _ => define(&mut self.storages, &mut self.unreadable, file, value),
        }
    }

    /// Whether a file that could not be read may be the one that defines `name`. References to it
    /// are then not reported, since they are unlikely to be mistakes of their own.
    pub(crate) fn may_define(&self, name: &str) -> bool {
        self.unreadable.iter().any(|file| file.text.contains(&format!("name: {name}")))
    }

    fn files(&self) -> impl Iterator<Item = &File> {
        (self.datasets.iter().map(|definition| &definition.file))
            .chain(self.entities.iter().map(|definition| &definition.file))
            .chain(self.mixins.iter().map(|definition| &definition.file))
            .chain(self.storages.iter().map(|definition| &definition.file))
            .chain(&self.unreadable)
    }

    /// The mistakes found so far, if any.
    pub(crate) fn report(&self) -> Option<Report> {
        Report::of(self.files().chain(&self.hooks).chain(&self.demos))
    }
}

fn define<T: DeserializeOwned>(
    definitions: &mut Vec<Definition<T>>,
    unreadable: &mut Vec<File>,
    file: File,
    value: serde_yaml::Value,
) {
    match serde_yaml::from_value(value) {
        Ok(spec) => definitions.push(Definition { spec, file }),
        Err(error) => {
            file.root().report(Error::new(error.to_string()));
            unreadable.push(file);
        }
    }
}

fn naming(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}
