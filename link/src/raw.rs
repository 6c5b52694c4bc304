//! A session connection that carries only filler, without TLS or gRPC, to measure the link itself.
//!
//! After the preface the client sends [`HELLO`] and a key, and the worker answers [`HELLO`]. Each
//! exchange then is a header with two lengths, that much filler up, and that much filler down.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use aws_lc_rs::hmac;
use farcl_proto::preface;
use subtle::ConstantTimeEq;

use crate::Error;

/// The first byte after the preface. It starts neither a TLS record nor an HTTP/2 connection.
pub(crate) const HELLO: u8 = 0xfc;

/// Longer than the window of a tunnel that compresses, and short enough to stay in the cache.
const BLOCK: usize = 256 << 10;

/// How many bytes go to the worker, and how many come back once they have arrived.
#[derive(Clone, Copy)]
pub struct Exchange {
    pub up: u32,
    pub down: u32,
}

impl Exchange {
    /// The most that a worker takes or gives at once.
    pub const MAX: u32 = 256 << 20;
}

pub struct RawLink {
    /// It may be a Unix socket, which takes the same calls.
    socket: TcpStream,
    filler: Vec<u8>,
    scratch: Vec<u8>,
}

/// The greeting crosses the network in the clear, so it must not give the ticket away.
fn greeting(ticket: &str) -> Vec<u8> {
    let key = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, ticket.as_bytes()), b"farcl raw link");
    [&[HELLO], key.as_ref()].concat()
}

fn blocking(fd: OwnedFd, patience: Duration) -> io::Result<TcpStream> {
    let socket = TcpStream::from(fd);
    socket.set_nonblocking(false)?;
    socket.set_read_timeout(Some(patience))?;
    socket.set_write_timeout(Some(patience))?;
    // It fails on a Unix socket, which delays nothing.
    let _ = socket.set_nodelay(true);
    Ok(socket)
}

fn failure(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut => Error::Silent,
        io::ErrorKind::UnexpectedEof => Error::Broken("it closed".to_owned()),
        _ => Error::broken(&error),
    }
}

impl RawLink {
    fn new(socket: TcpStream) -> Self {
        let mut filler = vec![0; BLOCK];
        // Zeros would do on any link that does not compress.
        let _ = aws_lc_rs::rand::fill(&mut filler);
        Self { socket, filler, scratch: vec![0; BLOCK] }
    }

    pub(crate) fn dial(
        fd: OwnedFd,
        session: &preface::SessionId,
        ticket: &str,
        patience: Duration,
    ) -> Result<Self, Error> {
        let (mut socket, mut answer) = (blocking(fd, patience).map_err(Error::Connect)?, [0]);
        socket.write_all(&[preface::encode(session), greeting(ticket)].concat()).map_err(failure)?;
        match socket.read_exact(&mut answer).map_err(failure) {
            Ok(()) if answer == [HELLO] => Ok(Self::new(socket)),
            Err(Error::Silent) => Err(Error::Silent),
            _ => Err(Error::Broken("it would not measure the link; it may need an upgrade".to_owned())),
        }
    }

    pub(crate) fn admit(fd: OwnedFd, ticket: &str, deadline: Instant) -> Option<Self> {
        let mut socket = blocking(fd, deadline.saturating_duration_since(Instant::now())).ok()?;
        let expected = greeting(ticket);
        let mut given = vec![0; expected.len()];
        socket.read_exact(&mut given).ok().filter(|()| given.ct_eq(&expected).into())?;
        socket.write_all(&[HELLO]).ok()?;
        Some(Self::new(socket))
    }

    /// Whether the other end is a loopback address.
    pub fn is_loopback(&self) -> bool {
        self.socket.peer_addr().is_ok_and(|peer| peer.ip().to_canonical().is_loopback())
    }

    /// The client's side of one exchange.
    pub fn exchange(&mut self, Exchange { up, down }: Exchange) -> Result<(), Error> {
        let header = u64::from(up) << 32 | u64::from(down);
        self.socket.write_all(&header.to_be_bytes()).map_err(failure)?;
        self.send(up)?;
        self.receive(down)
    }

    /// Waits for the client's next header.
    pub fn next_exchange(&mut self) -> Result<Exchange, Error> {
        let mut header = [0; 8];
        self.socket.read_exact(&mut header).map_err(failure)?;
        let header = u64::from_be_bytes(header);
        Ok(Exchange { up: (header >> 32) as u32, down: header as u32 })
    }

    pub fn send(&mut self, length: u32) -> Result<(), Error> {
        blocks(length).try_for_each(|block| self.socket.write_all(&self.filler[..block])).map_err(failure)
    }

    pub fn receive(&mut self, length: u32) -> Result<(), Error> {
        blocks(length)
            .try_for_each(|block| self.socket.read_exact(&mut self.scratch[..block]))
            .map_err(failure)
    }
}

fn blocks(length: u32) -> impl Iterator<Item = usize> {
    let length = length as usize;
    (0..length).step_by(BLOCK).map(move |start| BLOCK.min(length - start))
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixStream;

    use super::*;

    fn is_admitted(greeting: &[u8]) -> bool {
        let (mut client, worker) = UnixStream::pair().unwrap();
        client.write_all(greeting).unwrap();
        client.shutdown(std::net::Shutdown::Write).unwrap();
        RawLink::admit(worker.into(), "ticket", Instant::now() + Duration::from_secs(60)).is_some()
    }

    #[test]
    fn only_the_whole_key_of_this_session_admits() {
        assert!(is_admitted(&greeting("ticket")));
        assert!(!is_admitted(&greeting("another")));
        assert!(!is_admitted(&greeting("ticket")[..20]));
    }
}
