//! The embedded ClickHouse, and a test's database on it.

use serde_json::Value;

use crate::{Api, Kafka, Launch, Nitrox, Process, Response, request};

pub const USER: &str = "tests";
pub const PASSWORD: &str = "only-for-tests";

pub struct ClickHouse {
    pub url: String,
    pub process: Process,
}

impl ClickHouse {
    pub(crate) fn start(launch: Launch) -> Self {
        let mut process = launch.start();
        Self { url: process.url_after("ClickHouse is at "), process }
    }

    pub fn port(&self) -> u16 {
        self.url.rsplit(':').next().unwrap().parse().unwrap()
    }

    /// Runs `sql` in `database`, whether or not it succeeds.
    pub fn post(&self, database: &str, sql: &str) -> Response {
        post_sql(&self.url, (USER, PASSWORD), database, sql)
    }
}

pub(crate) fn post_sql(url: &str, (user, password): (&str, &str), database: &str, sql: &str) -> Response {
    let settings = "default_format=JSONCompact&output_format_json_quote_64bit_integers=0&wait_end_of_query=1";
    let login = [("X-ClickHouse-User", user), ("X-ClickHouse-Key", password)];
    request("POST", &format!("{url}/?database={database}&{settings}"), &login, sql.as_bytes())
}

impl Launch {
    pub fn connected_to(self, server: &ClickHouse, database: &str) -> Self {
        self.env("CLICKHOUSE_HOST", "127.0.0.1")
            .env("CLICKHOUSE_HTTP_PORT", server.port().to_string())
            .env("CLICKHOUSE_DATABASE", database)
            .env("CLICKHOUSE_USER", USER)
            .env("CLICKHOUSE_PASSWORD", PASSWORD)
    }
}

#[derive(Clone)]
pub struct Database {
    nitrox: &'static Nitrox,
    pub server: &'static ClickHouse,
    pub name: String,
}

impl Database {
    pub(crate) fn new(nitrox: &'static Nitrox, server: &'static ClickHouse, name: String) -> Self {
        Self { nitrox, server, name }
    }

    /// A command of Nitrox that connects to this database.
    pub fn command(&self, name: &str) -> Launch {
        self.nitrox.command(name).connected_to(self.server, &self.name)
    }

    /// Runs `nitrox migrate`, which must succeed, and returns what it prints.
    #[track_caller]
    pub fn migrate(&self) -> String {
        self.command("migrate").output()
    }

    #[must_use]
    #[track_caller]
    pub fn migrated(self) -> Self {
        self.migrate();
        self
    }

    /// `nitrox api --http-ingest`
    pub fn api(&self) -> Api {
        Api::start(self.command("api").arg("--http-ingest"))
    }

    /// `nitrox serve`, consuming for `dataset`.
    pub fn serve(&self, kafka: &Kafka, dataset: &str) -> Api {
        let arguments = ["--max-batch-time-ms", "50", "--datasets", dataset];
        Api::start(self.command("serve").args(arguments).env("DEFAULT_BROKERS", kafka.brokers()))
    }

    /// `nitrox consumer`, reading `topic` in a group of the same name.
    pub fn consumer(&self, kafka: &Kafka, storage: &str, topic: &str) -> Launch {
        let arguments = ["--storage", storage, "--raw-events-topic", topic, "--consumer-group", topic];
        self.command("consumer").args(arguments).env("DEFAULT_BROKERS", kafka.brokers())
    }

    #[track_caller]
    pub fn execute(&self, sql: &str) {
        self.server.post(&self.name, sql).expect(200);
    }

    /// The result of a query in ClickHouse's own SQL, as an array of arrays.
    #[track_caller]
    pub fn rows(&self, sql: &str) -> Value {
        self.server.post(&self.name, sql).expect(200).json()["data"].take()
    }

    /// `from` is a table's name, and may go on with `WHERE`.
    #[track_caller]
    pub fn count(&self, from: &str) -> u64 {
        self.rows(&format!("SELECT count() FROM {from}"))[0][0].as_u64().unwrap()
    }
}
