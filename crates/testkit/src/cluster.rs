//! Servers for tests of clusters: two embedded ones, or those in `NITROX_TEST_CLUSTER`.

use std::net::{Ipv4Addr, TcpListener};
use std::{env, fs};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::clickhouse::post_sql;
use crate::{ClickHouse, Database, Launch, Nitrox, PASSWORD, USER};

const PASSWORD_VARIABLE: &str = "NITROX_TEST_CLUSTER_PASSWORD";

/// Two embedded servers. In their `remote_servers`, `both` has a shard on each, and `first` has one.
pub struct Pair {
    pub servers: [ClickHouse; 2],
    _folders: [TempDir; 2],
}

impl Pair {
    pub fn start(nitrox: &Nitrox, zones: [&str; 2]) -> Self {
        let listeners = [(); 2].map(|()| TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap());
        let ports = listeners.each_ref().map(|listener| listener.local_addr().unwrap().port());
        let [first, second] = ports.map(|port| {
            let login = format!("<user>{USER}</user><password>{PASSWORD}</password>");
            format!("<shard><replica><host>127.0.0.1</host><port>{port}</port>{login}</replica></shard>")
        });
        let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let servers = [0, 1].map(|index| {
            let (folder, port) = (folders[index].path(), ports[index]);
            let clusters =
                format!("<remote_servers><both>{first}{second}</both><first>{first}</first></remote_servers>");
            let macros = format!("<macros><shard>{index}</shard><replica>only</replica></macros>");
            fs::create_dir(folder.join("config.d")).unwrap();
            let config = format!("<clickhouse><tcp_port>{port}</tcp_port>{clusters}{macros}</clickhouse>");
            fs::write(folder.join("config.d/cluster.xml"), config).unwrap();
            ClickHouse::start(nitrox.clickhouse_command(folder, 0).args(["--time-zone", zones[index]]))
        });
        for (server, listener) in servers.iter().zip(listeners) {
            drop(listener);
            server.post("default", "SYSTEM START LISTEN TCP").expect(200);
        }
        Self { servers, _folders: folders }
    }

    /// As the config file names them.
    pub fn nodes(&self) -> [String; 2] {
        self.servers.each_ref().map(|server| format!("127.0.0.1:{}", server.port()))
    }

    /// An entry of `clusters` with both as shards, which lacks its `name` and `storage_sets`.
    pub fn as_shards(&self) -> Value {
        json!({ "cluster_name": "both", "shards": self.nodes().map(|node| [node]) })
    }
}

/// The same for a cluster that the user names, which may be replicated.
pub fn named_cluster() -> Option<Value> {
    let text = env::var("NITROX_TEST_CLUSTER").ok().filter(|text| !text.is_empty())?;
    let mut cluster: Value = serde_json::from_str(&text).expect("NITROX_TEST_CLUSTER is JSON");
    cluster["password_variable"] = json!(PASSWORD_VARIABLE);
    cluster.as_object_mut().unwrap().entry("user").or_insert(json!("default"));
    Some(cluster)
}

/// A config file of clusters. On each of their nodes it has a database of the same name as `home`.
pub struct Layout {
    pub home: Database,
    clusters: Value,
    folder: TempDir,
}

impl Layout {
    pub fn new(home: Database, clusters: Value) -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("nitrox.yaml"), json!({ "clusters": clusters }).to_string()).unwrap();
        Self { home, clusters, folder }
    }

    pub fn command(&self, name: &str) -> Launch {
        let launch = self.home.command(name).env(PASSWORD_VARIABLE, password());
        launch.arg("--config").arg(self.folder.path().join("nitrox.yaml"))
    }

    /// Runs a command that must succeed, and returns what it prints.
    #[track_caller]
    pub fn run(&self, name: &str, arguments: &[&str]) -> String {
        self.command(name).args(arguments).output()
    }

    /// Runs `sql` on the writer of each shard of each cluster, and returns the rows of each.
    #[track_caller]
    pub fn on_writers(&self, sql: &str) -> Vec<Value> {
        let mut answers = Vec::new();
        for cluster in self.clusters.as_array().unwrap() {
            let (user, password) =
                cluster["user"].as_str().map_or((USER, PASSWORD.to_owned()), |user| (user, password()));
            for shard in cluster["shards"].as_array().unwrap() {
                let url = format!("http://{}", shard[0].as_str().unwrap());
                let response = post_sql(&url, (user, &password), &self.home.name, sql);
                answers.push(if response.expect(200).body.is_empty() {
                    Value::Null
                } else {
                    response.json()["data"].take()
                });
            }
        }
        answers
    }

    /// On each writer. `from` is a table's name, and may go on with `WHERE`.
    #[track_caller]
    pub fn counts(&self, from: &str) -> Vec<u64> {
        self.on_writers(&format!("SELECT count() FROM {from}"))
            .iter()
            .map(|rows| rows[0][0].as_u64().unwrap())
            .collect()
    }
}

fn password() -> String {
    env::var(PASSWORD_VARIABLE).unwrap_or_default()
}
