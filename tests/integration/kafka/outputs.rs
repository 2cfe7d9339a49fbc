//! The commit log and the dead-letter topic.

use nitrox_testkit::{Kafka, eventually, unique};
use rdkafka::Message;
use rdkafka::message::{Header, Headers, OwnedHeaders};
use rdkafka::producer::BaseRecord;
use serde_json::{Value, json};

use crate::fixtures::DATABASE;

#[test]
fn a_stored_batch_is_followed_by_its_commit_log_and_dead_letters() {
    let (kafka, [topic, log, letters]) = (Kafka::start(), ["events", "log", "letters"].map(unique));
    [&topic, &log, &letters].into_iter().for_each(|topic| kafka.create_topic(topic, 1));
    let event = |number: u32| {
        let (id, data) = (format!("{number:032x}"), json!({ "received": 1_700_000_000.5 + f64::from(199 - number) }));
        let event = json!({
            "project_id": 210, "event_id": id, "group_id": 1, "primary_hash": id, "message": "", "data": data,
            "datetime": "2024-01-02T03:04:05.000000Z",
        });
        json!([2, "insert", event, {}])
    };
    kafka.produce(&topic, (0..200).map(event));
    let headers = OwnedHeaders::new().insert(Header { key: "trace", value: Some("7") });
    kafka.produce_record(BaseRecord::to(&topic).payload(&b"\xff"[..]).key(&b"k"[..]).headers(headers));

    let launch = DATABASE.consumer(&kafka, "errors", &topic).args(["--max-batch-size", "201"]);
    let _consumer = launch
        .args(["--max-batch-time-ms", "3600000", "--commit-log-topic", &log, "--dead-letter-topic", &letters])
        .start();
    eventually("the batch is committed", || kafka.committed(&topic, &topic) == Some(201));

    let [entry] = &kafka.read(&log, 0)[..] else { panic!("one batch makes one entry") };
    assert_eq!(entry.key(), Some(format!("{topic}:0:{topic}").as_bytes()));
    let last = kafka.read(&topic, 0)[200].timestamp().to_millis().unwrap() as f64 / 1000.0;
    assert_eq!(
        serde_json::from_slice::<Value>(entry.payload().unwrap()).unwrap(),
        json!({ "offset": 201, "orig_message_ts": last, "received_p99": 1_700_000_198.5 })
    );

    let [letter] = &kafka.read(&letters, 0)[..] else { panic!("one message is invalid") };
    assert_eq!((letter.key(), letter.payload()), (Some(&b"k"[..]), Some(&b"\xff"[..])));
    let headers =
        letter.headers().unwrap().iter().map(|header| (header.key, str::from_utf8(header.value.unwrap()).unwrap()));
    assert_eq!(headers.collect::<Vec<_>>(), [("trace", "7"), ("original_partition", "0"), ("original_offset", "200")]);
}
