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
        self.database_on(self.shared.get_or_init(|| self.clickhouse(Path::new("data"))))
    }

    pub fn database_on(&'static self, server: &'static ClickHouse) -> Database {
        Database::new(self, server, unique("test").replace('-', "_"))
    }

    /// `nitrox clickhouse`, for a test that needs a server to itself.
    pub fn clickhouse(&self, data: &Path) -> ClickHouse {
        self.clickhouse_at(data, 0)
    }

    pub fn clickhouse_at(&self, data: &Path, port: u16) -> ClickHouse {
        ClickHouse::start(self.clickhouse_command(data, port))
    }

    pub(crate) fn clickhouse_command(&self, data: &Path, port: u16) -> Launch {
        let launch = self.command("clickhouse").args(["--http-port", &port.to_string(), "--data-dir"]).arg(data);
        launch.env("CLICKHOUSE_USER", USER).env("CLICKHOUSE_PASSWORD", PASSWORD)
    }

    /// `nitrox dev`
    pub fn dev(&self, data: &Path, arguments: &[&str]) -> Api {
        Api::start(self.command("dev").arg("--data-dir").arg(data).args(arguments))
    }
}
