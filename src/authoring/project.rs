//! The crate in the current folder, and Cargo's build of it.
//!
//! Definitions are compiled in, so an installed `nitrox` does not know a user's. It builds their crate, and
//! hands the command to that.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// What `cargo run` tells a program about its package. Some build scripts run again whenever these change.
const SET_BY_CARGO_RUN: [&str; 3] = ["CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR"];

#[derive(Clone)]
pub(crate) struct Project {
    /// Whether it is a checkout of Nitrox, and not a user's crate.
    pub(crate) is_nitrox: bool,
    pub(crate) definitions: PathBuf,
}

impl Project {
    /// Folders further up are not searched, since building a crate runs its code.
    pub(crate) fn here() -> Option<Self> {
        let read = |file| fs::read_to_string(file).unwrap_or_default();
        read("build.rs").contains("NITROX_DATASETS_FOLDER").then(|| {
            let is_nitrox = read("Cargo.toml").lines().any(|line| line == "name = \"nitrox\"");
            let elsewhere = env::var_os("NITROX_DATASETS").filter(|_| is_nitrox);
            Self { is_nitrox, definitions: elsewhere.unwrap_or_else(|| "datasets".into()).into() }
        })
    }

    /// Whether `cargo run` has just built the running program from it.
    pub(crate) fn is_running(&self) -> bool {
        let built = env::var_os("CARGO_MANIFEST_DIR").and_then(|folder| fs::canonicalize(folder).ok());
        built.is_some() && built == fs::canonicalize(".").ok()
    }

    /// Returns the program. Cargo writes its progress and its errors to standard error.
    pub(crate) fn build(&self) -> Result<PathBuf> {
        // The compiler would say the same, later and with more noise.
        let sources = nitrox_model::Sources::read(&self.definitions)?;
        nitrox_model::check(&nitrox_language::Arena::default(), &sources)?;

        let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        for (name, _) in env::vars_os() {
            if SET_BY_CARGO_RUN.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                cargo.env_remove(name);
            }
        }
        let output = (cargo.args(["build", "--message-format=json-render-diagnostics"]))
            .stdin(Stdio::null())
            .stderr(Stdio::inherit())
            .output()
            .context("cannot run `cargo`, which compiles the definitions; is Rust installed?")?;
        ensure!(output.status.success(), "`cargo build` failed");
        let is_main = |built: &Value| {
            built["target"]["src_path"].as_str().is_some_and(|source| Path::new(source).ends_with("src/main.rs"))
        };
        (String::from_utf8_lossy(&output.stdout).lines())
            .filter_map(|line| serde_json::from_str(line).ok().filter(is_main))
            .find_map(|built| built["executable"].as_str().map(PathBuf::from))
            .context("`cargo build` made no program from src/main.rs")
    }

    /// Builds it, and runs this process's command line there, with the flags in `more`. Returns only if that fails.
    pub(crate) fn hand_over(&self, more: &[&str]) -> Result<()> {
        let program = self.build()?;
        let arguments: Vec<_> = env::args_os().skip(1).collect();
        let (flags, rest) = arguments.split_at(arguments.iter().take_while(|argument| *argument != "--").count());
        let failure = Command::new(&program).args(flags).args(more).args(rest).exec();
        Err(failure).with_context(|| format!("cannot run {}", program.display()))
    }
}
