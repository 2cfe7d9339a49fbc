//! A folder of definitions in memory, to be changed and then checked.

use std::fs;
use std::path::{Path, PathBuf};

use nitrox_language::Arena;
use nitrox_model::Sources;

/// A path in the repository.
pub(crate) fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// Each file's path in the folder, with its text.
#[derive(Clone, Debug, Default)]
pub(crate) struct Folder(pub(crate) Vec<(PathBuf, String)>);

impl Folder {
    pub(crate) fn read(root: &Path) -> Self {
        let (mut files, mut unread) = (Vec::new(), vec![root.to_owned()]);
        while let Some(path) = unread.pop() {
            if path.is_dir() {
                unread.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
            } else {
                files.push((path.strip_prefix(root).unwrap().to_owned(), fs::read_to_string(path).unwrap()));
            }
        }
        files.sort();
        Self(files)
    }

    /// The catalog as text, or else the report, with paths from the folder.
    pub(crate) fn check(&self) -> Result<String, String> {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in &self.0 {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let (sources, arena) = (Sources::read(root.path()).unwrap(), Arena::default());
        match nitrox_model::check(&arena, &sources) {
            Ok(model) => Ok(format!("{:?}", model.catalog)),
            Err(report) => Err(format!("{report}\n").replace(&format!("{}/", root.path().display()), "")),
        }
    }
}
