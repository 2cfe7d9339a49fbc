//! `nitrox completions`

use std::env;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::terminal::print;

const EXAMPLES: &str = "Examples:
  nitrox completions bash > ~/.local/share/bash-completion/completions/nitrox
  nitrox completions zsh > ~/.zfunc/_nitrox
  nitrox completions fish > ~/.config/fish/completions/nitrox.fish";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Completions {
    /// The shell that will read the script
    shell: Shell,
}

impl Completions {
    pub(super) fn run(self) -> Result<()> {
        // A user's own server goes by its own name.
        let program = env::args_os().next().map(PathBuf::from).unwrap_or_default();
        let name = program.file_name().and_then(|name| name.to_str()).unwrap_or("nitrox");
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut super::Cli::command(), name, &mut script);
        print(script)
    }
}
