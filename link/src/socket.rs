//! A socket that futures read and write, but only the thread that drives them receives from.

use std::io::{self, IoSlice};
use std::os::fd::{AsFd, OwnedFd};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use parking_lot::Mutex;
use rustix::event::PollFlags;
use rustix::io::Errno;
use rustix::net::{self, RecvFlags, sockopt};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use crate::descriptors;

/// rustls asks for a few kilobytes at a time; this saves it most of its system calls.
const INPUT_SIZE: usize = 256 << 10;

pub(crate) struct Socket {
    pub fd: OwnedFd,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    input: Vec<u8>,
    consumed: usize,
    end: Option<Result<(), Errno>>,
    reader: Option<Waker>,
    /// Set while a write waits for room.
    writer: Option<Waker>,
    enclosure: Option<OwnedFd>,
}

impl Socket {
    pub fn new(fd: OwnedFd) -> Arc<Self> {
        // These fail on a Unix socket, which needs none of them.
        let _ = sockopt::set_tcp_nodelay(&fd, true);
        let _ = sockopt::set_socket_keepalive(&fd, true);
        let _ = sockopt::set_tcp_keepidle(&fd, Duration::from_secs(15));
        let _ = sockopt::set_tcp_keepintvl(&fd, Duration::from_secs(5));
        let _ = sockopt::set_tcp_keepcnt(&fd, 6);
        let state = State { input: Vec::with_capacity(INPUT_SIZE), ..State::default() };
        Arc::new(Self { fd, state: Mutex::new(state) })
    }

    /// Sends a descriptor with the next bytes.
    pub fn enclose(&self, descriptor: Option<OwnedFd>) {
        self.state.lock().enclosure = descriptor;
    }

    pub fn retry_write(&self) {
        if let Some(writer) = self.state.lock().writer.take() {
            writer.wake();
        }
    }

    /// Takes in what has arrived, and lets a blocked write try again. True if anything arrived.
    pub fn refresh(&self) -> bool {
        self.retry_write();
        let mut state = self.state.lock();
        if !state.wants_input() {
            return false;
        }
        state.input.clear();
        state.consumed = 0;
        match net::recv(&self.fd, rustix::buffer::spare_capacity(&mut state.input), RecvFlags::DONTWAIT) {
            Err(Errno::AGAIN | Errno::INTR) => return false,
            Ok((0, _)) => state.end = Some(Ok(())),
            Ok(_) => {}
            Err(error) => state.end = Some(Err(error)),
        }
        if let Some(reader) = state.reader.take() {
            reader.wake();
        }
        true
    }

    /// What would let the connection go on.
    pub fn interest(&self) -> PollFlags {
        let state = self.state.lock();
        let mut flags = PollFlags::empty();
        flags.set(PollFlags::IN, state.wants_input());
        flags.set(PollFlags::OUT, state.writer.is_some());
        flags
    }
}

impl State {
    fn wants_input(&self) -> bool {
        self.consumed == self.input.len() && self.end.is_none()
    }
}

pub(crate) struct Stream(pub Arc<Socket>);

impl AsyncRead for Stream {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let state = &mut *self.0.state.lock();
        let unread = &state.input[state.consumed..];
        if unread.is_empty() {
            state.reader = Some(cx.waker().clone());
            return state.end.map_or(Poll::Pending, |end| Poll::Ready(end.map_err(io::Error::from)));
        }
        let count = unread.len().min(buf.remaining());
        buf.put_slice(&unread[..count]);
        state.consumed += count;
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Stream {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, data: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(data)])
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        data: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let enclosure = self.0.state.lock().enclosure.take();
        match descriptors::send(&self.0.fd, data, enclosure.as_ref().map(AsFd::as_fd)) {
            Err(Errno::AGAIN | Errno::INTR) => {
                self.0.state.lock().writer = Some(cx.waker().clone());
                Poll::Pending
            }
            result => Poll::Ready(result.map_err(io::Error::from)),
        }
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(net::shutdown(&self.0.fd, net::Shutdown::Write).map_err(io::Error::from))
    }
}

/// A connection with or without TLS.
pub(crate) trait Io: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Io for T {}
