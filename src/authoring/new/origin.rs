//! Where a new crate gets Nitrox from, and that crate's own files.

use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde_json::json;

/// The source that this program was compiled from, which may be gone by now.
const COMPILED_IN: &str = env!("CARGO_MANIFEST_DIR");

#[derive(Debug, PartialEq)]
pub(super) enum Origin {
    Folder(String),
    Git { url: String, commit: Option<String> },
    Registry,
}

impl Origin {
    pub(super) fn named(source: &str) -> Result<Self> {
        if source.contains("://") {
            return Ok(Self::git(source));
        }
        let folder = fs::canonicalize(source).ok().filter(|folder| folder.join("Cargo.toml").is_file());
        let folder = folder.with_context(|| {
            format!("Nitrox's source is not in {source}; give its folder or its git URL with --nitrox")
        })?;
        let text = folder.to_string_lossy();
        ensure!(!text.contains(char::is_control), "the name of Nitrox's folder has a control character");
        Ok(Self::Folder(text.into_owned()))
    }

    pub(super) fn of_this_program() -> Result<Self> {
        // `cargo install` keeps a list beside its `bin` folder.
        let root = env::current_exe().ok().and_then(|program| Some(program.parent()?.parent()?.to_owned()));
        let list = root.and_then(|root| fs::read_to_string(root.join(".crates.toml")).ok());
        list.as_deref().and_then(Self::installed).map_or_else(|| Self::named(COMPILED_IN), Ok)
    }

    /// Reads a line like `"nitrox 0.1.0 (git+URL?branch=main#COMMIT)" = ["nitrox"]`. `None` for a folder.
    fn installed(list: &str) -> Option<Self> {
        let line = list.lines().find_map(|line| line.strip_prefix("\"nitrox "))?;
        match line.split_once('(')?.1.split_once(")\"")?.0.split_once('+')? {
            ("git", url) => Some(Self::git(url)),
            ("registry" | "sparse", _) => Some(Self::Registry),
            _ => None,
        }
    }

    fn git(source: &str) -> Self {
        let (url, commit) =
            source.split_once('#').map_or((source, None), |(url, commit)| (url, Some(commit.to_owned())));
        let url = url.split('?').next().unwrap_or(url);
        // A token in the URL must not end up in the user's repository.
        let url = match url.split_once("://") {
            Some((scheme @ ("http" | "https"), rest)) => {
                let login = rest.split('/').next().and_then(|authority| authority.rfind('@'));
                format!("{scheme}://{}", &rest[login.map_or(0, |end| end + 1)..])
            }
            _ => url.to_owned(),
        };
        Self::Git { url, commit }
    }

    fn dependency(&self) -> String {
        match self {
            Self::Folder(folder) => format!("{{ path = {} }}", json!(folder)),
            Self::Git { url, commit: None } => format!("{{ git = {} }}", json!(url)),
            Self::Git { url, commit } => format!("{{ git = {}, rev = {} }}", json!(url), json!(commit)),
            Self::Registry => format!("\"={}\"", env!("CARGO_PKG_VERSION")),
        }
    }

    /// Each with its path in the crate.
    pub(super) fn crate_files(&self, name: &str) -> Vec<(&'static str, String)> {
        let (mut context, mut copy, mut warning, mut source) = (String::new(), String::new(), "", COMPILED_IN);
        if let Self::Folder(folder) = self {
            context = format!("--build-context nitrox={} ", super::quoted(folder));
            copy = format!("COPY --from=nitrox [\".\", {}]\n", json!(folder));
            warning = "# Cargo.toml names a folder for Nitrox, which a runner does not have. Give it `git = \"<URL>\"` first.\n";
            source = folder;
        }
        let fill = |template: &str| {
            (template.replace("{{package}}", &format!("{}-server", name.to_lowercase())))
                .replace("{{warning}}", warning)
                .replace("{{dependency}}", &self.dependency())
                .replace("{{context}}", &context)
                .replace("{{copy}}", &copy)
        };
        let mut files = vec![
            ("Cargo.toml", fill(include_str!("templates/manifest"))),
            ("build.rs", fill(include_str!("templates/build"))),
            ("src/main.rs", fill(include_str!("templates/main"))),
            ("Dockerfile", fill(include_str!("templates/image"))),
            (".github/workflows/check.yml", fill(include_str!("templates/workflow"))),
            (".gitignore", "/target\n/.nitrox\n".to_owned()),
            (".dockerignore", ".git\n.nitrox\ntarget\n".to_owned()),
        ];
        // Cargo then starts from the versions that Nitrox is tested with.
        files.extend(fs::read_to_string(Path::new(source).join("Cargo.lock")).map(|lock| ("Cargo.lock", lock)));
        files
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_installed_program_names_its_source_without_a_login() {
        let dependency = |source: &str| {
            let list =
                format!("[v1]\n\"nitrox-x 1.0.0 (git+ssh://other)\" = []\n\"nitrox 0.1.0 ({source})\" = [\"nitrox\"]");
            Origin::installed(&list).map(|origin| origin.dependency())
        };
        assert_eq!(
            dependency("git+https://me:secret@git.example/a@b?branch=main#0a1b").unwrap(),
            r#"{ git = "https://git.example/a@b", rev = "0a1b" }"#
        );
        assert_eq!(
            dependency("git+ssh://git@git.example/n#0a").unwrap(),
            r#"{ git = "ssh://git@git.example/n", rev = "0a" }"#
        );
        assert_eq!(dependency("path+file:///src/nitrox"), None);
    }
}
