//! A port that leads to a server on this machine, and stages faults for one client alone.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use crate::Launch;

/// What is done to one request.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// Hangs up after this many bytes of its body, or else in place of the reply. The embedded
    /// ClickHouse aborts if a client hangs up in the middle of the headers.
    CutRequest(usize),
    /// Hangs up after this many bytes of the reply.
    CutReply(usize),
    /// Until [`Relay::release`], when it is delivered even if its sender is gone.
    HoldRequest,
    HoldReply,
}

/// Tells a kind of request by its first bytes.
pub type Trigger = fn(&[u8]) -> bool;

pub struct Relay {
    pub port: u16,
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    is_closed: AtomicBool,
    trap: Mutex<Option<(Trigger, Fault)>>,
    has_sprung: AtomicBool,
    holds: AtomicBool,
    swap: Mutex<Option<[&'static str; 2]>>,
}

impl Relay {
    /// Listens on `port`, or on a free one if that is 0.
    pub fn new(port: u16, server_port: u16) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).unwrap();
        let relay = Self { port: listener.local_addr().unwrap().port(), state: Arc::default() };
        let state = relay.state.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten().filter(|_| !state.is_closed.load(SeqCst)) {
                let Ok(server) = TcpStream::connect((Ipv4Addr::LOCALHOST, server_port)) else { continue };
                let _ = (client.set_nodelay(true), server.set_nodelay(true));
                let link = Arc::new(Link { client, server, state: state.clone(), fault: Mutex::default() });
                let other = link.clone();
                thread::spawn(move || link.pass_requests());
                thread::spawn(move || other.pass_replies());
            }
        });
        relay
    }

    /// One that hangs up on every connection, for now.
    pub fn closed(server_port: u16) -> Self {
        let relay = Self::new(0, server_port);
        relay.state.is_closed.store(true, SeqCst);
        relay
    }

    pub fn open(&self) {
        self.state.is_closed.store(false, SeqCst);
    }

    /// Has the command reach ClickHouse through the relay.
    pub fn between(&self, launch: Launch) -> Launch {
        launch.env("CLICKHOUSE_HTTP_PORT", self.port.to_string())
    }

    /// Sets a fault for the next request of a kind.
    pub fn arm(&self, trigger: Trigger, fault: Fault) {
        self.state.has_sprung.store(false, SeqCst);
        self.state.holds.store(true, SeqCst);
        *self.state.trap.lock().unwrap() = Some((trigger, fault));
    }

    /// Until it is called again, puts the second text in place of the first in requests. They are equally long.
    pub fn swap(&self, texts: Option<[&'static str; 2]>) {
        *self.state.swap.lock().unwrap() = texts;
    }

    pub fn has_sprung(&self) -> bool {
        self.state.has_sprung.load(SeqCst)
    }

    /// Lets go of what is held, and of a fault that has not happened.
    pub fn release(&self) {
        self.state.trap.lock().unwrap().take();
        self.state.holds.store(false, SeqCst);
    }
}

/// A [`Trigger`] for ClickHouse.
pub fn is_insert(request: &[u8]) -> bool {
    request.starts_with(b"POST") && request.windows(12).any(|window| window == b"query=INSERT")
}

/// One connection.
struct Link {
    client: TcpStream,
    server: TcpStream,
    state: Arc<State>,
    fault: Mutex<Option<Fault>>,
}

impl Link {
    fn pass_requests(&self) {
        pass(&self.client, &self.server, |bytes| {
            if let Some([old, new]) = *self.state.swap.lock().unwrap() {
                overwrite(bytes, old, new);
            }
            let trap = self.state.trap.lock().unwrap().take_if(|(trigger, _)| trigger(bytes));
            if let Some((_, Fault::HoldRequest)) = trap {
                self.hold();
                return None;
            }
            let mut fault = self.fault.lock().unwrap();
            *fault = match trap {
                Some((_, Fault::CutRequest(after))) => {
                    let body = bytes.windows(4).position(|window| window == b"\r\n\r\n").map_or(0, |end| end + 4);
                    Some(Fault::CutRequest(body + after))
                }
                trap => trap.map(|(_, fault)| fault).or(*fault),
            };
            match &mut *fault {
                Some(Fault::CutRequest(left)) if *left < bytes.len() => self.cut(*left),
                Some(Fault::CutRequest(left)) => {
                    *left -= bytes.len();
                    None
                }
                _ => None,
            }
        });
    }

    fn pass_replies(&self) {
        pass(&self.server, &self.client, |bytes| {
            let fault = self.fault.lock().unwrap().take()?;
            match fault {
                Fault::CutRequest(_) => self.cut(0),
                Fault::CutReply(after) => self.cut(after.min(bytes.len() - 1)),
                Fault::HoldRequest | Fault::HoldReply => {
                    // ClickHouse may close the connection meanwhile, which its client would learn too late.
                    overwrite(bytes, "Connection: Keep-Alive", "Connection:      close");
                    self.hold();
                    None
                }
            }
        });
    }

    fn cut(&self, after: usize) -> Option<usize> {
        self.state.has_sprung.store(true, SeqCst);
        Some(after)
    }

    fn hold(&self) {
        self.state.has_sprung.store(true, SeqCst);
        while self.state.holds.load(SeqCst) {
            thread::sleep(Duration::from_millis(2));
        }
    }
}

/// The texts are equally long.
fn overwrite(bytes: &mut [u8], old: &str, new: &str) {
    if let Some(at) = bytes.windows(old.len()).position(|window| window == old.as_bytes()) {
        bytes[at..][..old.len()].copy_from_slice(new.as_bytes());
    }
}

/// Copies until the end, or until `inspect` gives the number of bytes after which to hang up.
fn pass(mut from: &TcpStream, mut to: &TcpStream, mut inspect: impl FnMut(&mut [u8]) -> Option<usize>) {
    let mut buffer = vec![0; 64 << 10];
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        let cut = inspect(&mut buffer[..length]);
        if to.write_all(&buffer[..cut.unwrap_or(length)]).is_err() || cut.is_some() {
            let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
        }
    }
    let _ = to.shutdown(Shutdown::Write);
}
