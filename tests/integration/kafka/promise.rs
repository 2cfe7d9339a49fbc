//! Each message is stored once, or else the repeat is reported. `tests/conservation` does the same at random.

use nitrox_testkit::{Api, Fault, Process, Relay, eventually, is_insert};
use serde_json::json;

use super::stream::{AT_ONCE, Stream};
use crate::fixtures::{DATABASE, NITROX, metric};

/// Leaves three views stored, under an intent that no one has seen through.
fn interrupt(stream: &Stream<'_>) {
    let relay = Relay::new(0, DATABASE.server.port());
    stream.produce(0..3);
    relay.arm(is_insert, Fault::HoldReply);
    let mut consumer = relay.between(stream.consumer()).args(["--max-batch-size", "3"]).start();
    eventually("ClickHouse has answered", || relay.has_sprung());
    consumer.kill();
    relay.release();
    assert_eq!((stream.committed(), stream.stored()), (Some(0), json!([0, 1, 2])));
}

fn take_over(stream: &Stream<'_>) -> Api {
    stream.produce(3..4);
    let consumer = Api::start(stream.consumer().args(AT_ONCE));
    eventually("all are counted", || metric(&consumer, "nitrox_messages_total", "stored") == Some(4.0));
    assert_eq!(stream.committed(), Some(4));
    consumer
}

#[test]
fn a_batch_that_was_stored_and_not_committed_is_stored_once() {
    let stream = Stream::new();
    interrupt(&stream);
    let consumer = take_over(&stream);
    assert_eq!((stream.stored(), stream.rolled_up()), (json!([0, 1, 2, 3]), json!(4)));
    assert_eq!(metric(&consumer, "nitrox_replayed_batches_total", ""), Some(1.0));
    assert_eq!(metric(&consumer, "nitrox_repeated_batches_total", ""), None);
}

#[test]
fn an_upgrade_in_mid_batch_repeats_it_and_says_so() {
    let Some(stream) = Stream::on_real_broker() else { return };
    interrupt(&stream);
    let (offset, intent) = stream.kafka.commit_of(&stream.topic, &stream.topic, 0).unwrap();
    let intent = intent.replace(r#""decoder":""#, r#""decoder":"older-"#);
    stream.kafka.commit(&stream.topic, &stream.topic, offset, &intent);
    let consumer = take_over(&stream);
    assert_eq!(stream.stored(), json!([0, 0, 1, 1, 2, 2, 3]));
    assert_eq!(metric(&consumer, "nitrox_repeated_batches_total", "decoder_changed"), Some(1.0));
}

#[test]
fn members_that_come_and_go_during_a_backlog_store_each_message_once() {
    let Some(stream) = Stream::on_real_broker() else { return };
    stream.produce(0..600);
    let start = || stream.consumer().args(AT_ONCE).args(["--max-batch-size", "5"]).start();
    let mut first = start();
    eventually("a batch is stored", || stream.committed() > Some(0));
    let mut second = start();
    second.logged("consuming");
    eventually("half are stored", || stream.committed() >= Some(300));
    assert!(first.stop().status.success());
    stream.wait_for_commit(600);
    assert_eq!(stream.stored(), json!((0..600).collect::<Vec<_>>()));
}

#[test]
fn a_lost_reply_stores_nothing_twice() {
    let (stream, relay) = (Stream::new(), Relay::new(0, DATABASE.server.port()));
    stream.produce(0..3);
    relay.arm(is_insert, Fault::CutReply(0));
    let mut consumer = relay.between(stream.consumer()).args(AT_ONCE).start();
    consumer.logged("resumed");
    stream.wait_for_commit(3);
    assert_eq!((stream.stored(), stream.rolled_up()), (json!([0, 1, 2]), json!(3)));
}

#[test]
fn a_login_that_cannot_see_disk_errors_repeats_a_batch_only_when_it_is_in_doubt() {
    let database = NITROX.database().migrated();
    let (stream, relay) = (Stream::into(&database), Relay::new(0, database.server.port()));
    // The tests' login may read any table, and no file.
    relay.swap(Some(["system.errors", "file('other')"]));
    database.execute("DETACH TABLE page_views_local");
    stream.produce(0..1);
    let mut consumer = Api::start(relay.between(stream.consumer()).args(AT_ONCE));
    consumer.process.logged("UNKNOWN_TABLE");
    database.execute("ATTACH TABLE page_views_local");
    stream.wait_for_commit(1);
    assert_eq!(metric(&consumer, "nitrox_repeated_batches_total", ""), None);

    relay.arm(is_insert, Fault::CutReply(0));
    stream.produce(1..2);
    stream.wait_for_commit(2);
    assert_eq!(stream.stored(), json!([0, 1, 1]));
    assert_eq!(metric(&consumer, "nitrox_repeated_batches_total", "system_errors_unreadable"), Some(1.0));
}

fn consume_to(stream: &Stream<'_>, offset: i64) -> Process {
    let consumer = stream.consumer().args(AT_ONCE).start();
    stream.wait_for_commit(offset);
    consumer
}

#[test]
fn a_deliberate_rewind_stores_the_messages_again() {
    let Some(stream) = Stream::on_real_broker() else { return };
    stream.produce(0..3);
    consume_to(&stream, 3).stop();
    stream.kafka.commit(&stream.topic, &stream.topic, 1, "");
    consume_to(&stream, 3);
    assert_eq!(stream.stored(), json!([0, 1, 1, 2, 2]));
}

#[test]
fn an_offset_beyond_the_end_starts_from_the_oldest_message() {
    let stream = Stream::new();
    stream.produce(0..2);
    stream.kafka.commit(&stream.topic, &stream.topic, 50, "");
    let mut consumer = Api::start(stream.consumer().args(AT_ONCE).args(["--auto-offset-reset", "latest"]));
    consumer.process.logged("the partition ends before offset 50");
    stream.wait_for_commit(2);
    assert_eq!(metric(&consumer, "nitrox_repeated_batches_total", "messages_changed"), Some(1.0));
    assert_eq!(stream.stored(), json!([0, 1]));
}

#[test]
fn a_partition_that_was_added_during_a_stop_is_read_from_its_start() {
    let mut stream = Stream::new();
    stream.topic.push_str("-grown");
    stream.kafka.create_topic(&stream.topic, 2);
    stream.kafka.commit(&stream.topic, &stream.topic, 0, "");
    stream.views(0..2).for_each(|view| stream.kafka.enqueue(&stream.topic, 1, view));
    stream.kafka.flush();
    let _consumer = stream.consumer().args(AT_ONCE).args(["--auto-offset-reset", "latest"]).start();
    eventually("its messages are stored", || stream.stored() == json!([0, 1]));
}

#[test]
fn discarded_messages_are_counted_and_the_rest_are_stored() {
    let Some(stream) = Stream::on_real_broker() else { return };
    stream.produce(0..5);
    stream.kafka.commit(&stream.topic, &stream.topic, 1, "");
    stream.kafka.discard_before(&stream.topic, 3);
    let consumer = Api::start(stream.consumer().args(AT_ONCE).args(["--auto-offset-reset", "latest"]));
    stream.wait_for_commit(5);
    assert_eq!(stream.stored(), json!([3, 4]));
    assert_eq!(metric(&consumer, "nitrox_missed_messages_total", ""), Some(2.0));
}

#[test]
fn a_topic_that_is_made_anew_is_read_from_its_start() {
    let Some(stream) = Stream::on_real_broker() else { return };
    stream.produce(0..2);
    let _consumer = consume_to(&stream, 2);
    stream.kafka.delete_topic(&stream.topic);
    stream.kafka.create_topic(&stream.topic, 1);
    stream.produce(2..7);
    stream.wait_for_commit(5);
    assert_eq!(stream.stored(), json!([0, 1, 2, 3, 4, 5, 6]));
}
