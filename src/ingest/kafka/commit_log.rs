//! Snuba's format for telling how far a group has stored each partition.

use nitrox_language::time;
use rdkafka::Message;
use rdkafka::message::Headers;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::gather::Part;

#[derive(Serialize, Deserialize)]
struct Entry {
    offset: i64,
    orig_message_ts: f64,
    received_p99: Option<f64>,
}

/// The key and the value of the entry for a part that is stored.
pub(super) fn write(part: &mut Part, group: &str) -> (String, String) {
    part.received.sort_unstable_by(f64::total_cmp);
    let received_p99 = part.received.get(part.received.len() * 99 / 100).copied();
    let entry = Entry { offset: part.span.2, orig_message_ts: part.last_millis as f64 / 1000.0, received_p99 };
    (format!("{}:{group}", part.span.0), json!(entry).to_string())
}

/// A partition with its offset and time, if the entry is that of `group`. Older versions of Snuba
/// wrote a bare offset, with the time in a header.
pub(super) fn read(message: &impl Message, group: &str) -> Option<(String, (i64, i64))> {
    let partition = str::from_utf8(message.key()?).ok()?.strip_suffix(group)?.strip_suffix(':')?.to_owned();
    if let Ok(entry) = serde_json::from_slice::<Entry>(message.payload()?) {
        // No message was received after it reached Kafka, whatever it says.
        let time = entry.received_p99.map_or(entry.orig_message_ts, |received| received.min(entry.orig_message_ts));
        return Some((partition, (entry.offset, time as i64)));
    }
    let header = message.headers()?.iter().find(|header| header.key == "orig_message_ts")?;
    let time = time::parse_seconds(str::from_utf8(header.value?).ok()?)?;
    Some((partition, (serde_json::from_slice(message.payload()?).ok()?, time)))
}

#[cfg(test)]
mod tests {
    use rdkafka::Timestamp;
    use rdkafka::message::{Header, OwnedHeaders, OwnedMessage};

    use super::*;

    #[test]
    fn the_followed_groups_entries_are_read_in_either_form() {
        let read = |key: &str, value: &str| {
            let header = Header { key: "orig_message_ts", value: Some("1970-01-01T00:00:30.000000Z") };
            let (key, value, headers) =
                (Some(key.into()), Some(value.into()), Some(OwnedHeaders::new().insert(header)));
            read(&OwnedMessage::new(value, key, String::new(), Timestamp::NotAvailable, 0, 0, headers), "g")
        };
        for (value, time) in [
            (r#"{"offset": 5, "orig_message_ts": 20.5, "received_p99": 10.5}"#, 10),
            (r#"{"offset": 5, "orig_message_ts": 20.5, "received_p99": null}"#, 20),
            (r#"{"offset": 5, "orig_message_ts": 20.5, "received_p99": 900.5}"#, 20),
            ("5", 30),
        ] {
            assert_eq!(read("t:0:g", value), Some(("t:0".to_owned(), (5, time))));
            assert_eq!(read("t:0:other", value), None);
        }
        assert_eq!(read("t:0:g", "{"), None);
    }
}
