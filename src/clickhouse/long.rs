//! Statements that take as long as their table is large, and so have no time limit.

use clickhouse::query::Query;
use serde::de::DeserializeOwned;

use super::{ClickHouse, Error, settings};

impl ClickHouse {
    pub(crate) async fn execute_long(&self, sql: &str, settings: &[(&str, &str)]) -> Result<(), Error> {
        self.long(sql, settings).await?.execute().await.map_err(|error| self.error(&error))
    }

    /// Like [`ClickHouse::rows`].
    pub(crate) async fn scan<T: DeserializeOwned>(&self, sql: &str) -> Result<Vec<T>, Error> {
        let query = self.long(sql, &[("output_format_json_quote_64bit_integers", "0")]).await?;
        let read = async { query.fetch_bytes("JSONCompactEachRow")?.collect().await };
        let lines = read.await.map_err(|error| self.error(&error))?;
        let rows = serde_json::Deserializer::from_slice(&lines).into_iter();
        rows.collect::<Result<_, _>>().map_err(|error| Error::unreadable(&error))
    }

    async fn long(&self, sql: &str, own: &[(&str, &str)]) -> Result<Query, Error> {
        let query = self.tuned().await?.admin.query_raw(sql);
        let settings = own.iter().copied().chain(settings::for_length(sql.len()));
        Ok(settings.fold(query, |query, (name, value)| query.with_setting(name, value)))
    }
}
