//! `nitrox redis`

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};
use std::thread;

use nitrox_testkit::{Database, Ended, eventually, request};
use serde_json::{Value, json};

use super::{by_group, error_event, merge};
use crate::fixtures::NITROX;

/// Stands for Redis. It reads from fixed keys, each with the strings that a read returns, and records every command.
struct Redis {
    port: u16,
    commands: Receiver<Vec<String>>,
}

impl Redis {
    fn start(keys: Value) -> Self {
        let (listener, (record, commands)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
        let port = listener.local_addr().unwrap().port();
        thread::spawn(move || {
            for mut socket in listener.incoming().flatten().map(BufReader::new) {
                while let Some(command) = read_command(&mut socket) {
                    let reply = match &*command[0] {
                        "SCAN" => {
                            let prefix = command[3].trim_end_matches('*');
                            let names = keys.as_object().unwrap().keys().filter(|key| key.starts_with(prefix));
                            json!(["0", names.collect::<Vec<_>>()])
                        }
                        "HGETALL" | "ZRANGEBYSCORE" => keys[&command[1]].clone(),
                        _ => json!("OK"),
                    };
                    record.send(command).unwrap();
                    socket.get_mut().write_all(encode(&reply).as_bytes()).unwrap();
                }
            }
        });
        Self { port, commands }
    }

    fn run(&self, database: &Database, direction: &str) -> Ended {
        let launch = database.command("redis").arg(direction).env("REDIS_HOST", "127.0.0.1");
        launch.env("REDIS_PORT", self.port.to_string()).run()
    }
}

fn read_command(socket: &mut impl BufRead) -> Option<Vec<String>> {
    fn length(socket: &mut impl BufRead) -> Option<u64> {
        socket.lines().next()?.ok()?[1..].parse().ok()
    }
    let words = length(socket)?;
    let read = |_| {
        let (length, mut word) = (length(socket)?, String::new());
        socket.by_ref().take(length + 2).read_to_string(&mut word).ok()?;
        Some(word.trim_end().to_owned())
    };
    (0..words).map(read).collect()
}

fn encode(reply: &Value) -> String {
    match reply {
        Value::Array(items) => format!("*{}\r\n{}", items.len(), items.iter().map(encode).collect::<String>()),
        Value::String(text) if text == "OK" => "+OK\r\n".to_owned(),
        Value::String(text) => format!("${}\r\n{text}\r\n", text.len()),
        other => encode(&other.to_string().into()),
    }
}

#[test]
fn subscriptions_and_flags_move_from_redis_and_back() {
    let database = NITROX.database().migrated();
    database.execute("SYSTEM STOP MERGES errors_local");
    let api = database.api();
    api.ingest("errors", (1..=4).flat_map(|project| [error_event(project, 1, 1), error_event(project, 2, 2)]));
    // As Snuba's replacer would: in projects 1 and 2, event 1 is now in group 2.
    api.ingest("errors", (1..=2).map(|project| error_event(project, 1, 2)));
    assert_eq!(by_group(&api, 1), json!([[1, 1], [2, 2]]));

    let [kept, deleted, broken] = ["a", "b", "c"].map(|digit| digit.repeat(32));
    let subscription = |query| json!({ "project_id": 1, "time_window": 60, "resolution": 60, "query": query, "subscription_type": "snql" });
    let count = subscription("MATCH (events) SELECT count()");
    let redis = Redis::start(json!({
        "project_needs_final:errors:1": [],
        "project_needs_final:errors:1-type": [],
        "project_exclude_groups:errors:2": [1],
        "project_exclude_groups:errors:2-type": ["end_merge"],
        "project_exclude_groups:errors:3": [2],
        "subscriptions:events:3": [kept, count, deleted, count, broken, subscription("MATCH (events) SELECT nothing")],
        "subscriptions:eap_items:0": [kept, {}],
    }));
    let ended = redis.run(&database, "import");
    assert!(ended.stdout.contains("imported 2") && ended.stdout.contains("eap_items:0: 1 left to Snuba"), "{ended:?}");
    assert!(!ended.status.success() && ended.stderr.contains(&format!("3/{broken} on events: `query`")), "{ended:?}");
    let reads = ["CLIENT", "HGETALL", "SCAN", "SELECT", "ZRANGEBYSCORE"];
    assert!(redis.commands.try_iter().all(|command| reads.contains(&&*command[0])));
    let expected = [json!([[2, 2]]), json!([[2, 2]]), json!([[1, 1]]), json!([[1, 1], [2, 1]])];
    eventually("the flags hold", || [1, 2, 3, 4].map(|project| by_group(&api, project)) == expected);

    request("DELETE", &format!("{}/events/events/subscriptions/3/{deleted}", api.url), &[], &[]).expect(202);
    assert!(redis.run(&database, "import").stdout.contains("imported 0; 2 known already"));
    let listed = api.get("/subscriptions").json()["subscriptions"].take();
    assert_eq!((listed.as_array().unwrap().len(), &listed[0]["id"]), (1, &json!(format!("3/{kept}"))));

    api.ingest("errors", [merge(4, 1, 2)]);
    let ended = redis.run(&database, "export");
    assert!(ended.status.success(), "{ended:?}");
    assert_eq!(by_group(&api, 4), json!([[2, 2]]));
    let commands: Vec<_> = redis.commands.try_iter().map(|command| command.join(" ")).collect();
    for write in [
        format!("HSET subscriptions:events:3 {kept} {count}"),
        format!("HDEL subscriptions:events:3 {deleted}"),
        "SETEX project_needs_final:errors:1 43200".to_owned(),
        "SETEX project_needs_final:errors:4 43200".to_owned(),
        "ZADD project_exclude_groups:errors:3".to_owned(),
    ] {
        assert!(commands.iter().any(|command| command.starts_with(&write)), "no {write} in {commands:#?}");
    }
}
