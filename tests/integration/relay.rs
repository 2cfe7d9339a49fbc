//! A port that leads to ClickHouse once it is opened. It stages an outage for one test alone.

use std::io;
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use nitrox_testkit::Launch;

pub(crate) struct Relay {
    port: u16,
    is_open: Arc<AtomicBool>,
}

impl Relay {
    /// One that hangs up on every connection, for now.
    pub(crate) fn closed(clickhouse_port: u16) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let relay = Self { port: listener.local_addr().unwrap().port(), is_open: Arc::default() };
        let is_open = relay.is_open.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten().filter(|_| is_open.load(Ordering::SeqCst)) {
                let server = TcpStream::connect((Ipv4Addr::LOCALHOST, clickhouse_port)).unwrap();
                forward(&client, &server);
                forward(&server, &client);
            }
        });
        relay
    }

    /// Has the command reach ClickHouse through the relay.
    pub(crate) fn between(&self, launch: Launch) -> Launch {
        launch.env("CLICKHOUSE_HTTP_PORT", self.port.to_string())
    }

    pub(crate) fn open(&self) {
        self.is_open.store(true, Ordering::SeqCst);
    }
}

fn forward(from: &TcpStream, to: &TcpStream) {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    thread::spawn(move || {
        let _ = io::copy(&mut from, &mut to);
        to.shutdown(Shutdown::Write)
    });
}
