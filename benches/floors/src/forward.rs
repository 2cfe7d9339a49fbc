//! A proxy that passes HTTP requests to ClickHouse and its answers back, unchanged.
//!
//! It looks into a message only to find its end. That lets it send each in one write, which costs less than passing
//! on every piece as it arrives.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

/// Most answers come in one read of this size.
const BUFFER_BYTES: usize = 256 << 10;

pub(crate) fn serve(address: &str, clickhouse: &str) -> io::Result<()> {
    for client in TcpListener::bind(address)?.incoming() {
        let (client, server) = (Peer::new(client?)?, Peer::new(TcpStream::connect(clickhouse)?)?);
        thread::spawn(move || relay(client, server).unwrap_or_else(|error| eprintln!("error: {error}")));
    }
    Ok(())
}

fn relay(mut client: Peer, mut server: Peer) -> io::Result<()> {
    while !client.stream.fill_buf()?.is_empty() {
        server.send(client.receive()?)?;
        client.send(server.receive()?)?;
    }
    Ok(())
}

struct Peer {
    stream: BufReader<TcpStream>,
    message: Vec<u8>,
}

impl Peer {
    fn new(stream: TcpStream) -> io::Result<Self> {
        stream.set_nodelay(true)?;
        Ok(Self { stream: BufReader::with_capacity(BUFFER_BYTES, stream), message: Vec::new() })
    }

    fn send(&mut self, message: &[u8]) -> io::Result<()> {
        self.stream.get_mut().write_all(message)
    }

    fn receive(&mut self) -> io::Result<&[u8]> {
        self.message.clear();
        let (mut length, mut is_chunked) = (0, false);
        while let line @ [_, ..] = self.read_line()? {
            is_chunked |= header(line, b"transfer-encoding:").is_some();
            if let Some(value) = header(line, b"content-length:") {
                length = number(value, 10)?;
            }
        }
        self.read_bytes(length)?;
        while is_chunked {
            let length = number(self.read_line()?, 16)?;
            self.read_bytes(length)?;
            self.read_line()?;
            is_chunked = length > 0;
        }
        Ok(&self.message)
    }

    /// Adds a line to the message, and returns it without its ending.
    fn read_line(&mut self) -> io::Result<&[u8]> {
        let start = self.message.len();
        self.stream.read_until(b'\n', &mut self.message)?;
        self.message[start..].strip_suffix(b"\r\n").ok_or_else(|| ErrorKind::UnexpectedEof.into())
    }

    fn read_bytes(&mut self, length: u64) -> io::Result<()> {
        let read = self.stream.by_ref().take(length).read_to_end(&mut self.message)?;
        if read as u64 == length { Ok(()) } else { Err(ErrorKind::UnexpectedEof.into()) }
    }
}

fn header<'l>(line: &'l [u8], name: &[u8]) -> Option<&'l [u8]> {
    line.split_at_checked(name.len()).filter(|(start, _)| start.eq_ignore_ascii_case(name)).map(|(_, value)| value)
}

fn number(digits: &[u8], radix: u32) -> io::Result<u64> {
    u64::from_str_radix(String::from_utf8_lossy(digits).trim(), radix).map_err(io::Error::other)
}
