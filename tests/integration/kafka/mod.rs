//! Consumers. Run these through `scripts/kafka` to have a real broker in place of the mock.

mod outputs;
mod promise;
mod recovery;
mod stream;

use nitrox_testkit::{Fault, Relay, eventually, is_insert};
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::BaseRecord;
use serde_json::json;

use self::stream::{AT_ONCE, Stream};
use crate::fixtures::{DATABASE, DAY, page_view};

/// A batch with this much time closes only for another reason.
const AN_HOUR: [&str; 2] = ["--max-batch-time-ms", "3600000"];

#[test]
fn a_batch_closes_when_it_is_full() {
    let stream = Stream::new();
    stream.produce(0..7);
    let _consumer = stream.consumer().args(AN_HOUR).args(["--max-batch-size", "3"]).start();
    stream.wait_for_commit(6);
    assert_eq!(stream.stored(), json!([0, 1, 2, 3, 4, 5]));
}

#[test]
fn stopping_stores_and_commits_the_open_batch() {
    let stream = Stream::new();
    stream.produce(0..3);
    let mut consumer = stream.consumer().args(AN_HOUR).args(["--max-batch-size", "2", "--log-level", "debug"]).start();
    stream.wait_for_commit(2);
    eventually("a second batch is open", || consumer.log().matches("opened a batch").count() == 2);
    assert_eq!(stream.stored(), json!([0, 1]));

    assert!(consumer.stop().status.success());
    assert_eq!((stream.committed(), stream.stored()), (Some(3), json!([0, 1, 2])));
}

#[test]
fn a_backlog_is_decoded_during_an_insert_and_committed_only_after_it() {
    let (stream, relay) = (Stream::new(), Relay::new(0, DATABASE.server.port()));
    stream.produce(0..5);
    relay.arm(is_insert, Fault::HoldRequest);
    let flags = ["--max-batch-size", "2", "--log-level", "debug"];
    let consumer = relay.between(stream.consumer()).args(AN_HOUR).args(flags).start();
    eventually("a second batch is open", || {
        relay.has_sprung() && consumer.log().matches("opened a batch").count() == 2
    });
    assert_eq!((stream.committed(), stream.stored()), (Some(0), json!([])));

    relay.release();
    stream.wait_for_commit(4);
    assert_eq!(stream.stored(), json!([0, 1, 2, 3]));
}

#[test]
fn a_batch_closes_in_time_and_a_restart_goes_on_from_there() {
    let stream = Stream::new();
    stream.produce(0..2);
    let mut consumer = stream.consumer().args(AT_ONCE).start();
    stream.wait_for_commit(2);
    assert_eq!(stream.stored(), json!([0, 1]));
    assert!(consumer.stop().status.success());

    stream.produce(2..3);
    let _consumer = stream.consumer().args(AT_ONCE).start();
    stream.wait_for_commit(3);
    assert_eq!(stream.stored(), json!([0, 1, 2]));
}

#[test]
fn offsets_are_committed_only_after_the_insert() {
    let (stream, relay) = (Stream::new(), Relay::closed(DATABASE.server.port()));
    stream.produce(0..5);
    let mut consumer = relay.between(stream.consumer()).args(AT_ONCE).args(["--max-batch-size", "2"]).start();
    consumer.logged("paused, waiting for clickhouse");
    stream.produce(5..6);
    assert_eq!((stream.committed(), stream.stored()), (Some(0), json!([])));

    relay.open();
    stream.wait_for_commit(6);
    assert_eq!(stream.stored(), json!([0, 1, 2, 3, 4, 5]));
}

#[test]
fn stopping_during_an_outage_fails_and_commits_no_message() {
    let (stream, relay) = (Stream::new(), Relay::closed(DATABASE.server.port()));
    stream.produce(0..2);
    let mut consumer = relay.between(stream.consumer()).args(AT_ONCE).start();
    consumer.logged("paused, waiting for clickhouse");
    let ended = consumer.stop();
    assert!(!ended.status.success() && ended.stderr.contains("will be read again"), "{ended:?}");
    assert_eq!(stream.committed(), Some(0));
}

#[test]
fn invalid_messages_become_dead_letters_and_the_stream_goes_on() {
    let stream = Stream::new();
    let (topic, too_slow) = (&stream.topic, page_view(200, json!({ "duration_ms": -1 })).to_string());
    // SAFETY: the crate only hands the name's bytes to its C library.
    #[allow(unsafe_code, reason = "other languages' producers can send such a name")]
    let garbled = unsafe { String::from_utf8_unchecked(vec![0xff]) };
    let headers = (OwnedHeaders::new().insert(Header { key: &garbled, value: Some("") }))
        .insert(Header { key: "trace", value: Some("7") });
    stream.produce(0..1);
    stream.kafka.produce_record(BaseRecord::to(topic).payload(too_slow.as_bytes()).key(&b"k"[..]).headers(headers));
    stream.kafka.produce_record(BaseRecord::to(topic).payload(&b"\xff\x00"[..]));
    stream.kafka.produce_record(BaseRecord::to(topic));
    stream.produce(1..2);

    let mut consumer = stream.consumer().args(AT_ONCE).start();
    stream.wait_for_commit(5);
    assert_eq!(stream.stored(), json!([0, 1]));
    consumer.logged("invalid messages were set aside");
    let letters = |columns, offsets| {
        let from = format!("nitrox_dead_letters WHERE topic = '{topic}' AND offset {offsets}");
        DATABASE.rows(&format!("SELECT {columns} FROM {from} ORDER BY offset"))
    };
    let reason = "`duration_ms`: expected an integer from 0 to 4294967295, found -1";
    assert_eq!(
        letters("storage, key, headers.key, headers.value, payload, reason", "= 1"),
        json!([["page_views", "k", ["trace"], ["7"], too_slow, reason]])
    );
    assert_eq!(
        letters("offset, hex(payload), extract(reason, 'not [A-Z0-9-]+')", "!= 1"),
        json!([[2, "FF00", "not UTF-8"], [3, "", "not JSON"]])
    );
}

#[test]
fn serve_consumes_and_answers() {
    let stream = Stream::new();
    stream.kafka.produce("page-views", stream.views(0..3));
    let mut server = DATABASE.serve(&stream.kafka, "web");
    let query =
        format!("MATCH (page_views) SELECT count() WHERE site_id = 200 AND path = '{}' AND {DAY}", stream.topic);
    eventually("the views are counted", || server.rows("web", &query) == json!([[3]]));
    let ended = server.process.stop();
    assert!(ended.status.success(), "{ended:?}");
    assert_eq!(ended.stderr.matches("consuming").count(), 1, "--datasets names one storage: {ended:?}");
    assert!(stream.kafka.committed("nitrox-page_views", "page-views") >= Some(3));
}
