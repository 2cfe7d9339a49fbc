//! TLS to ClickHouse and to Kafka, and logins that stay out of logs.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::{env, fs, net, thread};

use nitrox_testkit::{Api, Kafka, Launch, PASSWORD, eventually, unique};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::json;
use sha2::{Digest, Sha256};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use crate::fixtures::{DATABASE, DAY, NITROX, page_view};

const SECRET: &str = "hunter2";

/// Puts TLS before the embedded ClickHouse, which has none, under the certificate `name`. Returns its port.
fn front(certificates: &Path, name: &str) -> u16 {
    let file = certificates.join(name);
    let chain = vec![CertificateDer::from_pem_file(file.with_extension("pem")).unwrap()];
    let key = PrivateKeyDer::from_pem_file(file.with_extension("key")).unwrap();
    #[allow(deprecated, reason = "there is one provider to choose from")]
    let config = ServerConfig::builder().with_no_client_auth().with_single_cert(chain, key).unwrap();
    let (acceptor, listener) = (TlsAcceptor::from(Arc::new(config)), net::TcpListener::bind("127.0.0.1:0").unwrap());
    let (port, server) = (listener.local_addr().unwrap().port(), ("127.0.0.1", DATABASE.server.port()));
    listener.set_nonblocking(true).unwrap();
    let serve = async move {
        let listener = TcpListener::from_std(listener).unwrap();
        while let Ok((client, _)) = listener.accept().await {
            let handshake = acceptor.accept(client);
            tokio::spawn(async move {
                tokio::io::copy_bidirectional(&mut handshake.await?, &mut TcpStream::connect(server).await?).await
            });
        }
    };
    thread::spawn(|| tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap().block_on(serve));
    port
}

#[test]
fn clickhouse_must_prove_who_it_is_unless_told_otherwise() {
    let folder = tempfile::tempdir().unwrap();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/certificates");
    assert!(Command::new(script).arg(folder.path()).status().unwrap().success());
    let file = |name: &str| folder.path().join(name).display().to_string();
    let [ca, stranger, key] = ["ca.pem", "stranger.pem", "ca.key"].map(file);
    let secure = |launch: Launch, server, variables: &[(&str, &str)]| {
        let port = front(folder.path(), server).to_string();
        let launch = launch.env("CLICKHOUSE_SECURE", "True").env("CLICKHOUSE_HTTP_PORT", port);
        variables.iter().fold(launch, |launch, (name, value)| launch.env(name, value))
    };
    let cases: [(_, &[(&str, &str)], _); 10] = [
        ("server", &[("SSL_CERT_FILE", &ca)], Ok("")),
        ("stranger", &[("CLICKHOUSE_CA_CERTS", &stranger)], Ok("")),
        ("elsewhere", &[("CLICKHOUSE_VERIFY", "false")], Ok("anyone on the way")),
        ("server", &[], Err("UnknownIssuer")),
        ("server", &[("CLICKHOUSE_VERIFY", ""), ("CLICKHOUSE_CA_CERTS", "")], Err("UnknownIssuer")),
        ("server", &[("CLICKHOUSE_CA_CERTS", &stranger), ("SSL_CERT_FILE", &ca)], Err("UnknownIssuer")),
        ("stranger", &[("CLICKHOUSE_CA_CERTS", &ca)], Err("invalid peer certificate")),
        ("elsewhere", &[("CLICKHOUSE_CA_CERTS", &ca)], Err("not valid for name")),
        ("server", &[("CLICKHOUSE_CA_CERTS", &key)], Err("holds no certificate")),
        ("server", &[("CLICKHOUSE_SECURE", "tls")], Err("must be `true` or `false`")),
    ];
    for (server, variables, expected) in cases {
        let ended = secure(DATABASE.command("tables").args(["--storage", "page_views"]), server, variables).run();
        let said = expected.unwrap_or_else(|error| error);
        assert!(ended.status.success() == expected.is_ok() && ended.stderr.contains(said), "{variables:?}: {ended:?}");
    }

    let api = DATABASE.command("api").arg("--http-ingest");
    let api = Api::start(secure(api, "server", &[("CLICKHOUSE_CA_CERTS", &ca)]));
    api.ingest("page_views", (0..20_000).map(|duration| page_view(701, json!({ "duration_ms": duration }))));
    let query = format!("MATCH (page_views) SELECT duration_ms WHERE site_id = 701 AND {DAY} LIMIT 10000");
    assert_eq!(api.rows("web", &query).as_array().unwrap().len(), 10_000);
}

#[test]
fn no_password_reaches_a_log_an_error_or_the_help() {
    let (kafka, topic) = (Kafka::start(), unique("secrets"));
    let with_secrets = |launch: Launch| {
        let names = ["CLICKHOUSE_PASSWORD", "KAFKA_SASL_PASSWORD", "REDIS_PASSWORD"];
        names.into_iter().fold(launch.env("LOG_LEVEL", "debug"), |launch, name| launch.env(name, SECRET))
    };
    let url = format!("http://ann:{SECRET}@127.0.0.1:{}", DATABASE.server.port());
    let consumer = || with_secrets(DATABASE.consumer(&kafka, "page_views", &topic));
    let launches = [
        with_secrets(DATABASE.command("tables")),
        DATABASE.command("tables").env("CLICKHOUSE_PASSWORD", format!("{SECRET}\n")),
        DATABASE.command("tables").env("CLICKHOUSE_HOST", &url),
        DATABASE.command("api").args(["--bind", "127.0.0.1:0"]).env("NITROX_FORWARD_TO", &url),
        DATABASE.command("redis").arg("import").env("REDIS_HOST", &url),
        consumer().env("KAFKA_SECURITY_PROTOCOL", "sasl_plaintext").env("KAFKA_SASL_MECHANISM", "PLAIN"),
        consumer().env("KAFKA_SECURITY_PROTOCOL", "ssl").env("KAFKA_SSL_CA_PATH", "missing.pem"),
    ];
    for ended in launches.map(Launch::run) {
        assert!(!ended.status.success() && !format!("{ended:?}").contains(SECRET), "{ended:?}");
    }
    for command in ["serve", "redis"] {
        let help = with_secrets(NITROX.command(command)).env("NITROX_FORWARD_TO", &url).arg("--help").run().stdout;
        assert!(help.contains("CLICKHOUSE_PASSWORD") && !help.contains(SECRET), "{help}");
    }

    let mut api = Api::start(with_secrets(DATABASE.command("api")));
    let query = format!("MATCH (page_views) SELECT count() WHERE site_id = 1 AND {DAY}");
    let (refusal, ready) = (api.query("web", &query), api.get("/ready"));
    let said = [refusal.expect(500).text(), ready.expect(503).text(), api.process.stop().stderr.into()].concat();
    assert!(!said.contains(SECRET), "{said}");
}

#[test]
fn a_password_may_have_any_characters() {
    let (data, password) = (tempfile::tempdir().unwrap(), " mot:de passé");
    let hash = hex::encode(Sha256::digest(password));
    // By itself, the embedded server takes only ClickHouse's own headers.
    let config = format!(
        "<clickhouse><users><ann><password_sha256_hex>{hash}</password_sha256_hex></ann></users>\
         <http_handlers><rule_basic><headers><Authorization>regex:Basic .*</Authorization></headers>\
         <handler><type>dynamic_query_handler</type></handler></rule_basic></http_handlers></clickhouse>"
    );
    fs::create_dir(data.path().join("config.d")).unwrap();
    fs::write(data.path().join("config.d/ann.xml"), config).unwrap();
    let server = NITROX.clickhouse(data.path());
    let as_ann = |name: &str| {
        let launch = NITROX.command(name).connected_to(&server, "default");
        launch.env("CLICKHOUSE_USER", "ann").env("CLICKHOUSE_PASSWORD", password)
    };
    let api = Api::start(as_ann("api"));
    api.get("/ready").expect(200);
    let query = format!("MATCH (page_views) SELECT max(duration_ms) WHERE site_id = 1 AND {DAY}");
    api.query("web", &query).expect_error(500, "clickhouse", "UNKNOWN_TABLE");
    let embedded = as_ann("clickhouse").args(["--data-dir", "data", "--http-port", "0"]).run();
    assert!(embedded.stderr.contains("printable ASCII"), "{embedded:?}");
}

/// It needs the listeners of `scripts/kafka --secure`.
#[test]
fn kafka_takes_tls_certificates_and_scram() {
    let Some(certificates) = env::var_os("NITROX_TEST_CERTIFICATES").map(PathBuf::from) else { return };
    let kafka = Kafka::start();
    let consumer = |listener: &str, protocol: &str, authority: &str| {
        let [topic, log] = ["secure", "log"].map(unique);
        [&topic, &log].into_iter().for_each(|topic| kafka.create_topic(topic, 1));
        kafka.produce(&topic, [page_view(702, json!({}))]);
        let launch = (DATABASE.consumer(&kafka, "page_views", &topic))
            .args(["--max-batch-time-ms", "20", "--log-level", "debug", "--commit-log-topic", &log])
            .env("DEFAULT_BROKERS", env::var(listener).unwrap())
            .env("KAFKA_SECURITY_PROTOCOL", protocol)
            .env("KAFKA_SSL_CA_PATH", certificates.join(authority));
        (launch, topic)
    };
    let certified = |name: &str| {
        let (launch, topic) = consumer("NITROX_TEST_KAFKA_TLS", "ssl", "ca.pem");
        let file = |extension| certificates.join(name).with_extension(extension);
        (launch.env("KAFKA_SSL_CERT_PATH", file("pem")).env("KAFKA_SSL_KEY_PATH", file("key")).start(), topic)
    };
    let scram = |mechanism, password, authority| {
        let (launch, topic) = consumer("NITROX_TEST_KAFKA_SCRAM", "SASL_SSL", authority);
        let launch = launch.env("KAFKA_SASL_MECHANISM", mechanism).env("KAFKA_SASL_USERNAME", "tests");
        (launch.env("KAFKA_SASL_PASSWORD", password).start(), topic)
    };
    let refused = [
        (certified("stranger"), "SSL"),
        (scram("SCRAM-SHA-512", SECRET, "ca.pem"), "Authentication failed"),
        (scram("SCRAM-SHA-512", PASSWORD, "stranger.pem"), "certificate verify failed"),
    ];
    let admitted =
        [certified("client"), scram("SCRAM-SHA-256", PASSWORD, "ca.pem"), scram("SCRAM-SHA-512", PASSWORD, "ca.pem")];
    for (process, topic) in admitted {
        eventually("the message is read", || kafka.committed(&topic, &topic) == Some(1));
        assert!(!process.log().contains(PASSWORD));
    }
    for ((process, topic), reason) in refused {
        let is_told = |line: &str| line.contains("WARN") && line.contains(reason);
        eventually(&format!("it warns of {reason:?}"), || process.log().lines().any(is_told));
        assert!(kafka.committed(&topic, &topic).is_none() && !process.log().contains(SECRET));
    }
    assert_eq!(DATABASE.count("page_views_local WHERE site_id = 702"), 3);
}
