//! `nitrox health`, for an image that has no other program to check with.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use hyper::{HeaderMap, Method};

use super::{DEFAULT_URL, Remote};
use crate::terminal::print;

#[derive(Args)]
pub(crate) struct Health {
    /// The server to ask
    #[arg(long, default_value = DEFAULT_URL)]
    url: String,
    /// Ask /ready, which also fails while ClickHouse, Kafka or a consumer is down
    #[arg(long)]
    thorough: bool,
    /// Ask no server: remove the file that a consumer keeps writing, and fail if it is not there
    #[arg(long, value_name = "PATH", conflicts_with_all = ["url", "thorough"])]
    health_check_file: Option<PathBuf>,
}

impl Health {
    pub(crate) async fn run(self) -> Result<()> {
        if let Some(file) = self.health_check_file {
            return fs::remove_file(&file).with_context(|| format!("cannot remove {}", file.display()));
        }
        let (server, path) = (Remote::new(&self.url)?, if self.thorough { "/ready" } else { "/health" });
        let answer = server.send(Method::GET, path, HeaderMap::new(), Default::default()).await?;
        let (status, body) = (answer.status(), String::from_utf8_lossy(answer.body()));
        ensure!(status.is_success(), "{server}{path} answers {status}: {body}");
        print(format!("{body}\n"))
    }
}
