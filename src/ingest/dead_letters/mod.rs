//! Reads and removes the messages that were set aside as invalid.

mod replay;

use base64::prelude::{BASE64_STANDARD, Engine};
use nitrox_planner::sql::Printer;
use serde::{Deserialize, Deserializer, Serialize};

pub(crate) use self::replay::replay;
use super::set_aside::DEAD_LETTERS;
use crate::clickhouse::{ClickHouse, Error};

/// Which letters are meant. Without a condition, all are.
#[derive(Clone, Default, PartialEq, clap::Args)]
pub(crate) struct Filter {
    /// Only those of this storage
    #[arg(long)]
    pub(crate) storage: Option<String>,
    /// Only those whose reason has this text
    #[arg(long, value_name = "TEXT")]
    pub(crate) reason: Option<String>,
    /// Only the one with this id
    #[arg(long)]
    pub(crate) id: Option<String>,
}

impl Filter {
    /// Adds a `WHERE` clause, which may go on with `AND`.
    fn print<'p>(&self, out: &'p mut Printer) -> &'p mut Printer {
        out.sql(" WHERE 1").list(" AND storage = ", "", self.storage.as_deref(), Printer::string);
        out.list(" AND id = ", "", self.id.as_deref(), Printer::string);
        out.list(" AND position(reason, ", "", self.reason.as_deref(), |out, text| out.string(text).sql(") > 0"))
    }

    fn select(&self, columns: &'static str) -> Printer {
        let mut out = Printer::new("SELECT ");
        self.print(out.sql(columns).sql(" FROM ").name(DEAD_LETTERS.name));
        out
    }
}

/// Its fields are in the order of [`Heading::COLUMNS`].
#[derive(Deserialize, Serialize)]
pub(crate) struct Heading {
    pub(crate) id: String,
    /// When it was set aside.
    pub(crate) time: String,
    pub(crate) storage: String,
    /// Empty for a message that was posted.
    pub(crate) topic: String,
    pub(crate) partition: i32,
    pub(crate) offset: i64,
    pub(crate) reason: String,
}

impl Heading {
    const COLUMNS: &str = "id, time, storage, topic, partition, offset, reason";
}

/// Its fields are in the order of [`Letter::COLUMNS`].
#[derive(Deserialize)]
pub(crate) struct Letter {
    id: String,
    topic: String,
    partition: i32,
    offset: i64,
    message_time: i64,
    pub(crate) key: Binary,
    pub(crate) header_keys: Vec<String>,
    pub(crate) header_values: Vec<Binary>,
    pub(crate) payload: Binary,
}

impl Letter {
    const COLUMNS: &str = "id, topic, partition, offset, toInt64(message_time), base64Encode(key), \
        `headers.key`, arrayMap(value -> base64Encode(value), `headers.value`), base64Encode(payload)";
}

/// JSON cannot hold every byte, so these come in Base64.
pub(crate) struct Binary(pub(crate) Vec<u8>);

impl<'de> Deserialize<'de> for Binary {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(input)?).map(Self).map_err(serde::de::Error::custom)
    }
}

/// A message that was set aside twice has one id, and is one letter.
pub(crate) async fn count(clickhouse: &ClickHouse, filter: &Filter) -> Result<u64, Error> {
    Ok(clickhouse.rows(&filter.select("uniqExact(id)").finish()).await?.pop().map_or(0, |(count,)| count))
}

/// The newest first.
pub(crate) async fn list(clickhouse: &ClickHouse, filter: &Filter, limit: u32) -> Result<Vec<Heading>, Error> {
    let mut select = filter.select(Heading::COLUMNS);
    clickhouse.rows(&select.sql(" ORDER BY time DESC, offset DESC LIMIT 1 BY id LIMIT ").number(limit).finish()).await
}

pub(crate) async fn read(clickhouse: &ClickHouse, filter: &Filter) -> Result<Option<Letter>, Error> {
    Ok(clickhouse.rows(&filter.select(Letter::COLUMNS).sql(" LIMIT 1").finish()).await?.pop())
}

pub(crate) async fn purge(clickhouse: &ClickHouse, filter: &Filter) -> Result<(), Error> {
    alter(clickhouse, |out| filter.print(out.sql("DELETE"))).await
}

/// Returns once this change, and so every earlier one, has been made.
async fn alter(clickhouse: &ClickHouse, change: impl FnOnce(&mut Printer) -> &mut Printer) -> Result<(), Error> {
    let mut out = Printer::new("ALTER TABLE ");
    change(out.name(DEAD_LETTERS.name).sql(" ")).sql(" SETTINGS mutations_sync = 2");
    clickhouse.execute(&out.finish()).await
}
