//! The one path to ClickHouse: HTTP, through the `clickhouse` crate, or for callers' queries the `reader`.

mod connection;
pub(crate) mod embedded;
mod epoch;
mod error;
mod lone_shard;
mod long;
mod reader;
mod settings;
pub(crate) mod zone;

use std::time::Duration;

use bytes::Bytes;
use clickhouse::{Client, Compression};
use serde::de::DeserializeOwned;
use tokio::sync::OnceCell;

pub(crate) use self::connection::{Connection, Login};
pub(crate) use self::epoch::Epoch;
pub(crate) use self::error::{Error, meaning};
use self::reader::Reader;
pub(crate) use self::settings::{COUNT_BY_INDEX, MAX_THREADS, RUNTIME_FILTERS, Server};
use crate::config;

/// Keeps polling out of ClickHouse's query log.
pub(crate) const UNLOGGED: &str = " SETTINGS log_queries = 0";
/// Waited beyond the time that ClickHouse is given, so that its own error is the one that arrives.
const TIMEOUT_MARGIN: Duration = Duration::from_secs(4);
const INSERT_TIMEOUT: Duration = Duration::from_secs(120);

/// Fails if a result of this many bytes is too large.
pub(crate) fn check_size(bytes: usize) -> Result<(), Error> {
    let limit = config::get().limits.result_bytes();
    if bytes > limit { Err(Error::result_too_large(limit)) } else { Ok(()) }
}

pub(crate) struct ClickHouse {
    address: String,
    database: String,
    /// Names no database, since the database may not exist yet.
    bare: Client,
    reader: Reader,
    is_local: bool,
    /// See [`Self::refusing_distributed`].
    unexpected: &'static [&'static str],
    /// Made at first use, so that a role can start before ClickHouse does.
    tuned: OnceCell<Tuned>,
}

/// A client for each purpose, with the settings that suit this server.
struct Tuned {
    server: Server,
    admin: Client,
    insert: Client,
    /// The path and the settings that every query is sent with.
    query: String,
}

impl ClickHouse {
    pub(crate) fn new(connection: &Connection) -> Self {
        let (address, database) = (connection.address(), connection.database.clone());
        let (bare, reader) = (connection.client(), Reader::new(connection));
        Self {
            address,
            database,
            bare,
            reader,
            is_local: connection.is_local(),
            unexpected: &[],
            tuned: OnceCell::new(),
        }
    }

    pub(crate) fn address(&self) -> &str {
        &self.address
    }

    pub(crate) fn database(&self) -> &str {
        &self.database
    }

    /// Its address and its database, for people.
    pub(crate) fn name(&self) -> String {
        format!("{}/{}", self.address, self.database)
    }

    pub(crate) async fn server(&self) -> Result<&Server, Error> {
        Ok(&self.tuned().await?.server)
    }

    /// Without asking it.
    pub(crate) fn known_server(&self) -> Option<&Server> {
        self.tuned.get().map(|tuned| &tuned.server)
    }

    async fn tuned(&self) -> Result<&Tuned, Error> {
        let tune = || async {
            let server = Server::from_row(self.fetch_rows(&self.bare, Server::QUERY).await?.pop());
            self.refuse_shard().await?;
            if !server.is_utc {
                self.refuse_unpinned().await?;
            }
            let base = self.bare.clone().with_database(&self.database);
            let client = |purpose| {
                server.settings(purpose).fold(base.clone(), |client, (name, value)| client.with_setting(name, value))
            };
            // On one machine, compressing costs more than the copying that it saves.
            let compression = if self.is_local { Compression::None } else { Compression::Lz4 };
            let query = reader::target("/?default_format=JSONCompact", [("database", &self.database)]);
            Ok(Tuned {
                admin: client(settings::Purpose::Admin),
                query: reader::target(&query, server.settings(settings::Purpose::Query)),
                insert: client(settings::Purpose::Insert).with_compression(compression),
                server,
            })
        };
        // Boxed, so that the future of each query need not have room for it.
        self.tuned.get_or_try_init(|| Box::pin(tune())).await
    }

    /// Runs a read-only query, and returns its result in the format `JSONCompact`.
    pub(crate) async fn query(&self, sql: &str, settings: &[(&str, &str)]) -> Result<Vec<u8>, Error> {
        let tuned = self.tuned().await?;
        let known = settings.iter().copied().filter(|(name, _)| tuned.server.knows(name));
        let target = reader::target(&tuned.query, known.chain(settings::for_length(sql.len())));
        self.in_time(self.reader.read(target, sql)).await
    }

    /// Runs a query of Nitrox's own, whose rows deserialize from arrays.
    pub(crate) async fn rows<T: DeserializeOwned>(&self, sql: &str) -> Result<Vec<T>, Error> {
        self.fetch_rows(&self.tuned().await?.admin, sql).await
    }

    /// The same, whether or not the database exists.
    pub(crate) async fn rows_of_server<T: DeserializeOwned>(&self, sql: &str) -> Result<Vec<T>, Error> {
        self.fetch_rows(&self.bare, sql).await
    }

    pub(crate) async fn execute(&self, sql: &str) -> Result<(), Error> {
        self.tuned().await?.admin.query_raw(sql).execute().await.map_err(|error| self.error(&error))
    }

    pub(crate) async fn create_database(&self) -> Result<(), Error> {
        let mut exists = nitrox_planner::sql::Printer::new("EXISTS DATABASE ");
        // Even with IF NOT EXISTS, creating needs a right that the login may lack.
        if self.fetch_rows::<(u8,)>(&self.bare, &exists.name(&self.database).finish()).await? == [(1,)] {
            return Ok(());
        }
        let sql = nitrox_planner::sql::Printer::new("CREATE DATABASE IF NOT EXISTS ").name(&self.database).finish();
        self.bare.query_raw(&sql).execute().await.map_err(|error| self.error(&error))
    }

    /// Sends `block` as the data of `statement`. Tables that deduplicate do so by `token`.
    pub(crate) async fn insert(&self, statement: &str, block: Bytes, token: &str) -> Result<(), Error> {
        self.insert_with(statement, block, token, &[]).await
    }

    pub(crate) async fn insert_with(
        &self,
        statement: &str,
        block: Bytes,
        token: &str,
        settings: &[(&str, &str)],
    ) -> Result<(), Error> {
        let insert = self.tuned().await?.insert.insert_formatted_with(statement);
        let mut insert = (settings.iter().fold(insert, |insert, (name, value)| insert.with_setting(*name, *value)))
            .with_setting("insert_deduplication_token", token)
            .with_timeouts(Some(INSERT_TIMEOUT), Some(INSERT_TIMEOUT));
        let sent = async {
            // In pieces, each compressed by itself, that stay in the processor's cache.
            for start in (0..block.len()).step_by(1 << 20) {
                insert.send(block.slice(start..block.len().min(start + (1 << 20)))).await?;
            }
            insert.end().await
        };
        epoch::watch(async { sent.await.map_err(|error| self.error(&error)) }).await
    }

    /// Inserts into a table of Nitrox's own.
    pub(crate) async fn insert_rows(&self, table: &str, rows: &[impl serde::Serialize]) -> Result<(), Error> {
        let rows = serde_json::to_vec(rows).map_err(|error| Error::unreadable(&error))?;
        let statement =
            nitrox_planner::sql::Printer::new("INSERT INTO ").name(table).sql(" FORMAT JSONEachRow").finish();
        self.insert(&statement, rows.into(), &uuid::Uuid::new_v4().to_string()).await
    }

    async fn fetch_rows<T: DeserializeOwned>(&self, client: &Client, sql: &str) -> Result<Vec<T>, Error> {
        #[derive(serde::Deserialize)]
        struct Rows<T> {
            data: Vec<T>,
        }
        let query = client.query_raw(sql).with_setting("output_format_json_quote_64bit_integers", "0");
        let read = async { query.fetch_bytes("JSONCompact")?.collect().await };
        let body = self.in_time(async { read.await.map_err(|error| self.error(&error)) }).await?;
        if body.is_empty() {
            return Err(Error::unreadable(&"it is empty, as it is when the server's disk is full"));
        }
        let rows = serde_json::from_slice(&body);
        rows.map(|Rows { data }| data).map_err(|error| Error::unreadable(&error))
    }

    /// Gives `work` the time that one query has.
    pub(crate) async fn in_time<T>(&self, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        let timed = tokio::time::timeout(config::get().limits.query_time() + TIMEOUT_MARGIN, work).await;
        timed.unwrap_or_else(|_| Err(self.error(&clickhouse::error::Error::TimedOut)))
    }

    fn error(&self, error: &clickhouse::error::Error) -> Error {
        Error::new(&self.address, error)
    }
}
