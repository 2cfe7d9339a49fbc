//! Replacements. Merges are stopped, so the old rows stay and only the flags keep them out of answers.

use std::sync::LazyLock;
use std::thread;

use jiff::Timestamp;
use nitrox_testkit::{Api, Database, Fault, Kafka, Launch, Relay, eventually, is_insert, unique};
use serde_json::{Value, json};

use crate::fixtures::{NITROX, metric};

static NOW: LazyLock<i64> = LazyLock::new(|| Timestamp::now().as_second());

const BY_GROUP: &str = "MATCH (events) SELECT count() BY group_id WHERE {} ORDER BY group_id ASC";
const DISCOVER: &str = "MATCH (discover) SELECT count() WHERE {}";

fn time(seconds_ago: i64) -> String {
    Timestamp::from_second(*NOW - seconds_ago).unwrap().to_string()
}

fn id(number: u64) -> String {
    format!("{number:032x}")
}

/// Event `number` is that many hours old.
fn event(project: u64, number: u64, group: u64, hash: &str) -> Value {
    let tags = json!({ "environment": "qa", "sentry:user": "ann", "color": "red" });
    let age = number as i64 * 3600;
    json!([2, "insert", {
        "project_id": project, "event_id": id(number), "group_id": group, "primary_hash": hash, "message": "secret",
        "datetime": time(age), "data": { "received": *NOW - age, "tags": tags },
    }, {}])
}

/// Events 1 to 3 are in group 1, and 4 is in group 2. Only 3 has the hash `other`.
fn events(project: u64) -> [Value; 4] {
    [(1, 1, id(1)), (2, 1, id(1)), (3, 1, "other".to_owned()), (4, 2, id(2))]
        .map(|(number, group, hash)| event(project, number, group, &hash))
}

fn replacement(project: u64, kind: &str, mut details: Value) -> Value {
    details["project_id"] = json!(project);
    details.as_object_mut().unwrap().entry("datetime").or_insert(json!(time(0)));
    json!([2, kind, details])
}

fn merge(project: u64, from: u64, into: u64) -> Value {
    replacement(project, "end_merge", json!({ "previous_group_ids": [from], "new_group_id": into }))
}

/// `{}` in `query` stands for the conditions that every query needs.
fn scoped(query: &str, project: u64) -> String {
    let (start, end) = (time(86_400), time(-60));
    let scope =
        format!("project_id = {project} AND timestamp >= toDateTime('{start}') AND timestamp < toDateTime('{end}')");
    query.replace("{}", &scope)
}

fn rows(api: &Api, query: &str, project: u64) -> Value {
    api.rows("discover", &scoped(query, project))
}

fn sql(api: &Api, query: &str, project: u64) -> String {
    api.query("discover", &scoped(query, project)).expect(200).json()["sql"].as_str().unwrap().to_owned()
}

struct Setup {
    database: Database,
    kafka: Kafka,
    topic: String,
}

impl Setup {
    fn new() -> Self {
        let database = NITROX.database().migrated();
        database.execute("SYSTEM STOP MERGES errors_local");
        Self { database, kafka: Kafka::start(), topic: unique("replacements") }
    }

    /// With the flags that self-hosted Sentry gives it.
    fn replacer(&self) -> Launch {
        (self.database.command("replacer").args(["--storage", "errors", "--no-strict-offset-reset"]))
            .args(["--replacements-topic", &self.topic, "--consumer-group", &self.topic])
            .args(["--bootstrap-server", self.kafka.brokers(), "--max-poll-interval-ms", "300000"])
    }

    #[track_caller]
    fn wait_for(&self, stage: &str, replacements: usize) {
        let sql = format!("SELECT uniqExact(entry) FROM nitrox_replacement_flags WHERE stage = '{stage}'");
        eventually(&format!("{replacements} are {stage}"), || self.database.rows(&sql) == json!([[replacements]]));
    }
}

#[test]
fn every_kind_is_applied_and_no_api_sees_the_old_rows() {
    let setup = Setup::new();
    let (database, unchanged) = (&setup.database, json!([[1, 3], [2, 1]]));
    let (first, second) = (database.api(), database.api());
    let to_3 = |mut details: Value| {
        details["new_group_id"] = json!(3);
        details
    };
    let cases = [
        ("end_merge", to_3(json!({ "previous_group_ids": [1, 2], "new_group_first_seen": time(5) })), json!([[3, 4]])),
        ("end_delete_groups", json!({ "group_ids": [1] }), json!([[2, 1]])),
        (
            "end_unmerge",
            to_3(json!({ "previous_group_id": 1, "hashes": ["other", id(2)] })),
            json!([[1, 2], [2, 1], [3, 1]]),
        ),
        ("end_delete_tag", json!({ "tag": "environment", "datetime": time(7200) }), unchanged.clone()),
        ("end_delete_tag", json!({ "tag": "sentry:user" }), unchanged.clone()),
        (
            "tombstone_events",
            json!({ "event_ids": [id(1), id(3)], "old_primary_hash": id(1) }),
            json!([[1, 2], [2, 1]]),
        ),
        (
            "replace_group",
            to_3(
                json!({ "event_ids": [id(1), id(2), id(3), id(4)], "from_timestamp": time(10_800), "to_timestamp": time(7200) }),
            ),
            json!([[1, 1], [2, 1], [3, 2]]),
        ),
        // Event 1 came later than the message.
        (
            "end_unmerge",
            to_3(json!({ "previous_group_id": 1, "hashes": [id(1)], "datetime": time(7200) })),
            json!([[1, 2], [2, 1], [3, 1]]),
        ),
        ("start_merge", to_3(json!({ "previous_group_ids": [1] })), unchanged.clone()),
        ("end_delete_groups", json!({ "group_ids": [] }), unchanged.clone()),
        ("end_delete_tag", json!({ "tag": "" }), unchanged.clone()),
    ];
    let (hidden, unreadable) = (20, 21);
    // One batch has them all, each straight after its rows. Those that are refused hold up no others.
    let mut messages = [events(hidden), events(unreadable)].concat();
    messages.push(replacement(hidden, "exclude_groups", json!({ "group_ids": [1] })));
    messages.push(replacement(unreadable, "end_paint", json!({})));
    messages.push(replacement(unreadable, "tombstone_events", json!({ "event_ids": ["') OR 1"] })));
    for (project, (kind, details, _)) in (1..).zip(&cases) {
        messages.extend(events(project).into_iter().chain([replacement(project, kind, details.clone())]));
    }
    first.ingest("errors", messages);
    first.ingest("group_attributes", [1, 3].map(|group| json!({ "project_id": 1, "group_id": group, "status": group, "first_seen": *NOW, "group_deleted": false })));
    let mut replacer = setup.replacer().start();
    setup.wait_for("applied", cases.len() + 1);

    let check = |api: &Api| {
        for (project, (kind, _, groups)) in (1..).zip(&cases) {
            assert_eq!(rows(api, BY_GROUP, project), *groups, "{kind} in project {project}");
            let total: u64 = groups.as_array().unwrap().iter().map(|group| group[1].as_u64().unwrap()).sum();
            assert_eq!(rows(api, DISCOVER, project), json!([[total]]), "{kind} in project {project}");
        }
        assert_eq!(rows(api, BY_GROUP, hidden), json!([[2, 1]]));
        assert_eq!(rows(api, BY_GROUP, unreadable), unchanged);
        assert_eq!(rows(api, "MATCH (events) SELECT count() WHERE {} AND group_id = 1", 1), json!([[0]]));
        assert_eq!(rows(api, "MATCH (events) SELECT count() WHERE {} AND group_id = 1", 3), json!([[2]]));
        assert_eq!(rows(api, "MATCH (events) SELECT toUInt32(min(group_first_seen)) WHERE {}", 1), json!([[*NOW - 5]]));
        let tagged = "MATCH (events) SELECT count() BY environment, user, tags.key WHERE {} ORDER BY environment ASC";
        let all = json!(["color", "environment", "sentry:user"]);
        assert_eq!(rows(api, tagged, 4), json!([["qa", "ann", all, 1], [null, "ann", ["color", "sentry:user"], 3]]));
        assert_eq!(rows(api, tagged, 5), json!([["qa", null, ["color", "environment"], 4]]));
        assert_eq!(rows(api, "MATCH (discover) SELECT count() WHERE {} AND environment = 'qa'", 4), json!([[1]]));
        let scope = scoped("{}", 1).replace("project_id", "e.project_id").replace("timestamp", "e.timestamp");
        let join = "MATCH (e: events) -[attributes_inner]-> (g: group_attributes) SELECT count() BY g.group_status";
        assert_eq!(api.rows("events", &format!("{join} WHERE {scope} AND g.project_id = 1")), json!([[3, 4]]));
    };
    assert_eq!(database.count("errors_local WHERE project_id = 1"), 8);
    check(&second);
    // A merge costs a condition, an unmerge `FINAL`, and another project's nothing.
    eventually("the flags are read", || sql(&second, BY_GROUP, 1).contains("NOT IN ((1, 1), (1, 2))"));
    eventually("the flags are read", || sql(&second, BY_GROUP, 3).contains("FINAL"));
    eventually("the flags are read", || !sql(&second, BY_GROUP, 10).contains("FINAL"));
    check(&second);
    let tombstones = "SELECT DISTINCT message, tags.key, group_id FROM errors_local WHERE project_id = 2 AND deleted";
    assert_eq!(database.rows(tombstones), json!([["", [], 1]]));
    replacer.logged("expected a known kind of replacement, found \"end_paint\"");
    replacer.logged("`event_id`: expected a UUID");

    // While ClickHouse will not merge, the flags of replaced rows stay.
    replacer.stop();
    let mut replacer = setup.replacer().args(["--merge-replaced-after", "0"]).start();
    replacer.logged("settling replacements of `errors` failed");
    assert_eq!(database.count("nitrox_replacements"), 8 + 3);
    replacer.stop();
    database.execute("SYSTEM START MERGES errors_local");
    let _replacer = setup.replacer().args(["--merge-replaced-after", "0"]).start();
    eventually("only the hidden and the refused are left", || database.count("nitrox_replacements") == 3);
    eventually("the flags are cleared", || !sql(&second, DISCOVER, 1).contains("FINAL"));
    assert_eq!(database.count("errors_local WHERE project_id = 1"), 4);
    check(&second);
}

#[test]
fn replacements_from_kafka_keep_their_order_through_a_kill_and_with_two_replacers() {
    let setup = Setup::new();
    let (database, api) = (&setup.database, setup.database.api());
    let stream = unique("events");
    // The last returns to a group that the first has retired.
    setup.kafka.produce(&stream, events(1).into_iter().chain([merge(1, 1, 3), merge(1, 3, 2), merge(1, 2, 1)]));
    let _consumer = database.consumer(&setup.kafka, "errors", &stream).args(["--max-batch-size", "7"]).start();
    let mut killed = setup.replacer().start();
    setup.wait_for("announced", 3);
    killed.kill();

    api.ingest("errors", events(2));
    setup.kafka.produce(&setup.topic, [merge(2, 1, 2)]);
    let _replacers =
        [setup.replacer(), setup.replacer()].map(|replacer| replacer.args(["--max-batch-time-ms", "20"]).start());
    eventually("all are applied", || {
        assert_eq!(rows(&api, DISCOVER, 1), json!([[4]]), "a row is seen twice, or not at all");
        database.rows("SELECT uniqExact(entry) FROM nitrox_replacement_flags WHERE stage = 'applied'") == json!([[4]])
    });
    assert_eq!(rows(&api, BY_GROUP, 1), json!([[1, 4]]));
    assert_eq!(rows(&api, BY_GROUP, 2), json!([[2, 4]]));
    assert_eq!(database.count("errors_local WHERE project_id = 1"), 4 + 3 + 3 + 4);
}

#[test]
fn a_replacement_that_was_cut_short_is_finished_and_stale_flags_mean_final() {
    let setup = Setup::new();
    let (database, api) = (&setup.database, setup.database.api());
    api.ingest("errors", events(1).into_iter().chain([merge(1, 1, 2)]));
    // The new rows go in, and then the replacer cannot record that they have.
    database.execute("ALTER TABLE nitrox_replacement_flags ADD CONSTRAINT stuck CHECK stage != 'applied'");
    let mut replacer = setup.replacer().start();
    replacer.logged("applying replacements of `errors` failed");
    replacer.kill();
    assert_eq!(database.count("errors_local"), 7);
    assert_eq!(rows(&api, BY_GROUP, 1), json!([[2, 4]]));

    database.execute("ALTER TABLE nitrox_replacement_flags DROP CONSTRAINT stuck");
    let serve = database.serve(&setup.kafka, "events");
    setup.wait_for("applied", 1);
    eventually("the group is left out", || sql(&api, BY_GROUP, 1).contains("NOT IN"));
    assert_eq!(database.count("errors_local"), 7);
    assert_eq!(rows(&api, BY_GROUP, 1), json!([[2, 4]]));

    let turbo = json!({ "query": scoped(BY_GROUP, 1), "turbo": true, "debug": true }).to_string();
    assert!(api.post("/events/snql", turbo).expect(200).json()["sql"].as_str().unwrap().contains("NOT IN"));
    drop(serve);

    database.execute("RENAME TABLE nitrox_replacement_flags TO elsewhere");
    let fresh = database.api();
    assert_eq!(rows(&fresh, BY_GROUP, 1), json!([[2, 4]]));
    eventually("the lease runs out", || sql(&api, BY_GROUP, 9).contains("FINAL"));
    assert_eq!(api.process.log().matches("reading the replacement flags failed").count(), 1);
}

#[test]
fn a_replacer_waits_for_another_and_does_not_repeat_its_work() {
    let setup = Setup::new();
    let database = &setup.database;
    database
        .api()
        .ingest("errors", [events(1), events(2)].concat().into_iter().chain([merge(1, 1, 2), merge(2, 1, 2)]));
    let id = format!("nitrox-replace-{}-errors", database.name);
    let statement = format!("system.processes WHERE query_id = '{id}'");
    let refusals = || database.rows("SELECT sum(value) FROM system.errors WHERE code = 216");
    thread::scope(|scope| {
        // The other replacer, whose statement takes long and which then marks the first message.
        let slow = "SELECT sleepEachRow(0.1) FROM numbers(500) SETTINGS max_block_size = 1";
        scope.spawn(|| database.server.post(&format!("{}&query_id={id}", database.name), slow));
        eventually("its statement runs", || database.count(&statement) == 1);
        let (before, _replacer) = (refusals(), setup.replacer().start());
        setup.wait_for("announced", 2);
        let mark = "SELECT storage, entry, 'applied' FROM nitrox_replacements ORDER BY offset LIMIT 1";
        database.execute(&format!("INSERT INTO nitrox_replacement_flags (storage, entry, stage) {mark}"));
        eventually("ClickHouse turns a statement away", || refusals() != before);
        assert_eq!(database.count("errors_local"), 8);
        database.execute(&format!("KILL QUERY WHERE query_id = '{id}'"));
        setup.wait_for("applied", 2);
    });
    assert_eq!([1, 2].map(|project| database.count(&format!("errors_local WHERE project_id = {project}"))), [4, 7]);
}

#[test]
fn replayed_messages_count_once_and_a_stuck_replacement_holds_up_only_its_tenant() {
    let setup = Setup::new();
    let (database, api) = (&setup.database, setup.database.api());
    let merges = [merge(1, 1, 9), merge(1, 9, 2), merge(2, 1, 2)];
    let mut skipped = event(1, 5, 1, "");
    skipped[2]["data"]["type"] = json!("transaction");
    let messages = [events(1), events(2)].concat().into_iter().chain(merges).chain([skipped, json!("invalid")]);
    let stream = unique("events");
    setup.kafka.produce(&stream, messages);
    database.execute("ALTER TABLE errors_local ADD CONSTRAINT stuck CHECK group_id != 9");
    // The first consumer dies with its rows and replacements stored, and the second replays them.
    let flags = ["--max-batch-size", "13", "--session-timeout-ms", "3000"];
    let consumer = || database.consumer(&setup.kafka, "errors", &stream).args(flags);
    let relay = Relay::new(0, database.server.port());
    relay
        .arm(|request| is_insert(request) && request.windows(12).any(|text| text == b"replacements"), Fault::HoldReply);
    let mut killed = relay.between(consumer()).start();
    eventually("ClickHouse has answered", || relay.has_sprung());
    killed.kill();
    relay.release();
    let consumer = Api::start(consumer());
    let fates = ["stored", "skipped", "replacement", "dead_letter"];
    let counted = || fates.map(|fate| metric(&consumer, "nitrox_messages_total", fate));
    eventually("each message has its fate", || counted() == [8.0, 1.0, 3.0, 1.0].map(Some));
    assert_eq!(["errors_local", "nitrox_replacements"].map(|table| database.count(table)), [8, 3]);

    let mut replacer = setup.replacer().start();
    replacer.logged("VIOLATED_CONSTRAINT");
    assert_eq!([1, 2].map(|project| rows(&api, BY_GROUP, project)), [json!([[1, 3], [2, 1]]), json!([[2, 4]])]);
    database.execute("ALTER TABLE errors_local DROP CONSTRAINT stuck");
    setup.wait_for("applied", 3);
    assert_eq!(rows(&api, BY_GROUP, 1), json!([[2, 4]]));
    assert_eq!(database.count("nitrox_replacement_flags"), 3 + 3);
}
