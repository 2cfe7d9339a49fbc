//! What must stay the same for a batch to be sent again without being stored twice.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::clickhouse::Epoch;
use crate::metrics::Counter;
use crate::{Writer, retention};

static REPEATS: Counter = Counter::new(
    "nitrox_repeated_batches_total",
    "Batches that were sent under a new token, and so may be stored twice.",
);

/// Written down before a batch is first sent, wherever whoever sends it next will look.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ticket {
    /// The deduplication token of the batch's inserts.
    pub(crate) token: String,
    /// The batch's one reading of the clock.
    pub(crate) clock: i64,
    decoder: String,
    clickhouse: Epoch,
}

/// Why a ticket's token cannot be used again. It might make ClickHouse drop rows that it never stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Void {
    Restart,
    DiskError,
    /// There may have been one, and the login may not ask.
    Unreadable,
    Decoder,
    /// The same offsets no longer give the same rows.
    Messages,
}

impl Ticket {
    pub(crate) fn new(writer: &Writer, clock: i64, clickhouse: Epoch) -> Self {
        Self { token: new_token(), clock, decoder: decoder(writer), clickhouse }
    }

    pub(crate) fn with_token(self, token: String) -> Self {
        Self { token, ..self }
    }

    /// `now` must have been read after the last insert that the answer is to cover.
    pub(crate) fn check(&self, writer: &Writer, now: Epoch) -> Result<(), Void> {
        match () {
            () if self.decoder != decoder(writer) => Err(Void::Decoder),
            () if now.restarted_since(self.clickhouse) => Err(Void::Restart),
            () if now.disk_failed_since(self.clickhouse) && now.is_guess => Err(Void::Unreadable),
            () if now.disk_failed_since(self.clickhouse) => Err(Void::DiskError),
            () => Ok(()),
        }
    }
}

/// Changes with whatever decides a message's rows. The ceiling also moves them between partitions.
fn decoder(writer: &Writer) -> String {
    retention::ceiling().map_or(writer.fingerprint.to_owned(), |days| format!("{}-{days}", writer.fingerprint))
}

pub(crate) fn new_token() -> String {
    Uuid::new_v4().simple().to_string()
}

impl Void {
    /// Counts a batch that is sent again for this reason, and returns the reason's name.
    pub(crate) fn count(self, writer: &Writer) -> &'static str {
        let reason = match self {
            Self::Restart => "clickhouse_restarted",
            Self::DiskError => "disk_error",
            Self::Unreadable => "system_errors_unreadable",
            Self::Decoder => "decoder_changed",
            Self::Messages => "messages_changed",
        };
        REPEATS.add(&[("storage", writer.storage.name), ("reason", reason)], 1);
        reason
    }
}
