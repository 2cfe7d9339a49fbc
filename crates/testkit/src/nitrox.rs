//! The binary under test.

use std::path::Path;
use std::sync::OnceLock;

use crate::{Api, ClickHouse, Database, Launch, PASSWORD, USER, unique};

pub struct Nitrox {
    binary: &'static str,
    shared: OnceLock<ClickHouse>,
}

impl Nitrox {
    pub const fn at(binary: &'static str) -> Self {
        Self { binary, shared: OnceLock::new() }
    }

    pub fn command(&self, name: &str) -> Launch {
        Launch::new(self.binary).arg(name)
    }

    /// A database that does not exist yet, on the one ClickHouse that all tests share.
    pub fn database(&'static self) -> Database {
        let server = self.shared.get_or_init(|| self.clickhouse(Path::new("data")));
        Database::new(self, server, unique("test").replace('-', "_"))
    }

    /// `nitrox clickhouse`, for a test that needs a server to itself.
    pub fn clickhouse(&self, data: &Path) -> ClickHouse {
        let launch = self.command("clickhouse").args(["--http-port", "0", "--data-dir"]).arg(data);
        ClickHouse::start(launch.env("CLICKHOUSE_USER", USER).env("CLICKHOUSE_PASSWORD", PASSWORD))
    }

    /// `nitrox dev`
    pub fn dev(&self, data: &Path, arguments: &[&str]) -> Api {
        Api::start(self.command("dev").arg("--data-dir").arg(data).args(arguments))
    }
}
