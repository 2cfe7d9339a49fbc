//! Snuba's command lines and variables, and the topic map.

use std::collections::BTreeMap;
use std::fs;

use nitrox_testkit::{Api, Database, Kafka, Launch, eventually, unique};
use serde_json::{Value, json};

use crate::fixtures::{DATABASE, NITROX, page_view};

fn self_hosted(launch: Launch, kafka: &Kafka) -> Launch {
    let variables = [
        ("SNUBA_SETTINGS", "self_hosted"),
        ("DEFAULT_BROKERS", kafka.brokers()),
        ("REDIS_HOST", "127.0.0.1"),
        ("SENTRY_EVENT_RETENTION_DAYS", "90"),
        ("SENTRY_KAFKA_MAX_POLL_INTERVAL_MS", ""),
        ("SNUBA_STATSD_ADDR", ""),
    ];
    variables.into_iter().fold(launch, |launch, (name, value)| launch.env(name, value))
}

fn lines() -> Vec<Vec<&'static str>> {
    let lines = include_str!("self_hosted.txt").lines().filter(|line| !line.starts_with('#'));
    lines.map(|line| line.split(' ').collect()).collect()
}

/// Self-hosted's topics, each with a message that its group has read and one that it has not.
struct Backlog {
    database: Database,
    kafka: Kafka,
    /// Topics and their groups.
    streams: BTreeMap<&'static str, &'static str>,
}

impl Backlog {
    /// `None` on a real broker, where other tests use the same names.
    fn new() -> Option<Self> {
        let kafka = Some(Kafka::start()).filter(|kafka| !kafka.is_real())?;
        let stream =
            |line: Vec<&'static str>| (line[0], if line[1] == "replacer" { "snuba-replacers" } else { line[5] });
        let streams: BTreeMap<_, _> = lines().into_iter().filter(|line| line[0] != "-").map(stream).collect();
        for (topic, group) in &streams {
            kafka.create_topic(topic, 1);
            kafka.produce(topic, ["read", "unread"]);
            kafka.commit(group, topic, 1, "");
        }
        Some(Self { database: NITROX.database().migrated(), kafka, streams })
    }

    fn command(&self, name: &str) -> Launch {
        self_hosted(self.database.command(name), &self.kafka)
    }

    fn expect_resumed(&self) {
        for (topic, group) in &self.streams {
            eventually(&format!("{topic} is read"), || self.kafka.committed(group, topic) == Some(2));
        }
        let unread: Value = self.streams.keys().map(|topic| json!([topic, "unread"])).collect();
        assert_eq!(self.database.rows("SELECT topic, payload FROM nitrox_dead_letters ORDER BY ALL"), unread);
    }
}

#[test]
fn each_line_of_self_hosted_runs_and_resumes_from_its_groups_offset() {
    let Some(backlog) = Backlog::new() else { return };
    let (lines, folder) = (lines(), tempfile::tempdir().unwrap());
    let health_file = |number: usize| folder.path().join(number.to_string());
    let start = |(number, line): (usize, &Vec<&str>)| {
        let launch = backlog.command(line[1]).args(&line[2..]).arg("--no-strict-offset-reset");
        let launch = launch.arg("--health-check-file").arg(health_file(number));
        (if line[0] == "-" { launch } else { launch.args(["--max-poll-interval-ms", "300000"]) }).start()
    };
    let mut processes: Vec<_> = lines.iter().enumerate().map(start).collect();
    backlog.expect_resumed();

    let is_healthy = |number| NITROX.command("health").arg("--health-check-file").arg(health_file(number)).run();
    (0..lines.len()).for_each(|number| eventually("it is healthy", || is_healthy(number).status.success()));
    eventually("the file comes back", || health_file(0).exists());
    processes.iter_mut().for_each(|process| process.signal("TERM"));
    for (process, line) in processes.iter_mut().zip(&lines) {
        assert!(process.wait().status.success(), "{line:?}");
    }
    is_healthy(0);
    assert!(!is_healthy(0).status.success());
}

#[test]
fn so_does_the_one_command_of_the_override() {
    let Some(backlog) = Backlog::new() else { return };
    let compose = include_str!("../../../deploy/self-hosted/docker-compose.override.yml");
    let flags = compose.split_once("      serve\n").unwrap().1.split_once("depends_on").unwrap().0;
    let flags = flags
        .replace("snuba-eap-api:1218", "127.0.0.1:0")
        .replace("${SENTRY_KAFKA_MAX_POLL_INTERVAL_MS:-300000}", "300000");
    let _server = Api::start(backlog.command("serve").args(flags.split_whitespace()));
    backlog.expect_resumed();
}

#[test]
fn flags_that_tune_snuba_are_accepted_and_those_that_mean_more_are_refused() {
    let (kafka, topic) = (Kafka::start(), unique("flags"));
    let tuning = "--queued-min-messages 10000 --queued-max-messages-kbytes=10000 --concurrency 2 --use-rust-processor \
        --clickhouse-concurrency 2 --max-dlq-buffer-length 9 --join-timeout-ms 9 --enforce-schema --async-inserts \
        --use-row-binary --group-instance-id a --replacements-topic b --log-level WARNING --log-format text";
    let consumer = || DATABASE.consumer(&kafka, "page_views", &topic);
    kafka.produce(&topic, [page_view(700, json!({}))]);
    let _consumer = consumer().args(tuning.split(' ')).args(["--max-batch-time-ms", "20"]).start();
    for flags in ["--skip-write", "--stop-at-timestamp 5", "--commit-log-bootstrap-server=elsewhere"] {
        let ended = consumer().args(flags.split(' ')).run();
        assert!(!ended.status.success() && ended.stderr.contains("Nitrox"), "{ended:?}");
    }
    let ended = consumer().env("SNUBA_SETTINGS", "/etc/snuba/settings.py").run();
    assert!(ended.stderr.contains("names a Python file"), "{ended:?}");

    let help = |profile| NITROX.command("api").arg("--help").env("SNUBA_SETTINGS", profile).run().stdout;
    assert!(help("self_hosted").contains("[default: 0.0.0.0:1218]") && help("").contains("[default: 127.0.0.1:1218]"));
    let api = DATABASE.command("api").args("--processes 2 --threads 8 --backlog 128 --debug".split(' '));
    let api = Api::start(api.env("SNUBA_SETTINGS", "self_hosted").env("DEBUG", "1"));
    let health = NITROX.command("health").args(["--thorough", "--url", &api.url]).run();
    assert!(health.status.success() && health.stdout.contains("ready"), "{health:?}");
    api.post("/tests/web/drop", "").expect(404);
    eventually("the message is stored", || kafka.committed(&topic, &topic) == Some(1));
}

#[test]
fn the_topic_map_renames_what_is_read_and_produced_in_kafka() {
    let (kafka, folder) = (Kafka::start(), tempfile::tempdir().unwrap());
    let [group, read, log, letters] = ["group", "read", "log", "letters"].map(unique);
    let consumer = |topics| {
        let config = folder.path().join("nitrox.yaml");
        fs::write(&config, json!({ "topics": topics }).to_string()).unwrap();
        let launch = DATABASE.command("consumer").args(["--storage", "metrics_raw", "--consumer-group", &group]);
        launch.args(["--max-batch-time-ms", "20"]).env("NITROX_CONFIG", config).env("DEFAULT_BROKERS", kafka.brokers())
    };
    assert!(consumer(json!({ "snuba-metrix": "a" })).run().stderr.contains("did you mean `snuba-metrics`"));
    assert!(consumer(json!({ "events": "^.*" })).run().stderr.contains("`events` must map to"));

    [&read, &log, &letters].into_iter().for_each(|topic| kafka.create_topic(topic, 1));
    kafka.produce(&read, ["invalid"]);
    let map = json!({ "snuba-metrics": read, "snuba-metrics-commit-log": log, "snuba-dead-letter-metrics": letters });
    let _consumer = consumer(map).start();
    eventually("the message is read", || kafka.committed(&group, &read) == Some(1));
    assert_eq!([&log, &letters].map(|topic| kafka.read(topic, 0).len()), [1, 1]);
}
