//! The command stream: commands gather into batches, and reports come back.

use std::time::{Duration, Instant};
use std::{io, mem};

use farcl_link::{Bell, Closed, Pipe, Waiter};
use farcl_proto::command::Kind;
use farcl_proto::{self as pb, argument, operation};
use parking_lot::Mutex;

use crate::os::fork::CloseInChild;

/// After each wait the device is idle, so the first batches are small, and each is twice the last.
/// A program that waits every few commands is better served by one batch for them all.
const FEW_COMMANDS: usize = 8;
const MOST_COMMANDS: usize = 128;
/// A batch also leaves when it has this many bytes.
const BATCH_WEIGHT: usize = 64 << 10;

/// A running client looks at the stream several times in this time.
const FROZEN: Duration = Duration::from_secs(2);

#[derive(Default)]
struct Outbox {
    full: Vec<(pb::Batch, usize)>,
    open: Vec<pb::Command>,
    weight: usize,
    /// How many commands fill the open batch.
    limit: usize,
    /// How many commands have been posted since the program last waited.
    burst: usize,
}

impl Outbox {
    fn close_batch(&mut self) {
        if !self.open.is_empty() {
            self.full.push((pb::Batch { commands: mem::take(&mut self.open) }, mem::take(&mut self.weight)));
        }
    }
}

struct Stream {
    /// None once the session is lost.
    pipe: Option<Pipe<pb::Batch, pb::Reports>>,
    heard: Instant,
    polled: Instant,
}

pub struct Connection {
    outbox: Mutex<Outbox>,
    stream: Mutex<Stream>,
    pub socket: Waiter,
    /// Wakes the thread that sleeps on the socket.
    pub bell: Bell,
    _fork: CloseInChild,
}

/// Roughly the size of a command on the wire.
pub fn weight(command: &pb::Command) -> usize {
    let value = |argument: &pb::Argument| {
        if let Some(argument::Kind::Value(value)) = &argument.kind { value.len() } else { 0 }
    };
    match &command.kind {
        // This is the hot path, and measuring exactly costs as much as encoding.
        Some(Kind::Enqueue(pb::Enqueue {
            operation: Some(pb::Operation { kind: Some(operation::Kind::Launch(launch)) }),
            ..
        })) => 64 + launch.arguments.iter().map(|argument| 8 + value(argument)).sum::<usize>(),
        _ => 16 + prost::Message::encoded_len(command),
    }
}

impl Connection {
    pub fn new(pipe: Pipe<pb::Batch, pb::Reports>) -> io::Result<Self> {
        let socket = pipe.waiter();
        let stream = Mutex::new(Stream { pipe: Some(pipe), heard: Instant::now(), polled: Instant::now() });
        Ok(Self {
            outbox: Mutex::default(),
            stream,
            bell: Bell::new()?,
            _fork: CloseInChild::new(&socket),
            socket,
        })
    }

    pub fn post(&self, command: pb::Command) {
        let mut outbox = self.outbox.lock();
        outbox.weight += weight(&command);
        outbox.open.push(command);
        outbox.burst += 1;
        if outbox.open.len() >= outbox.limit || outbox.weight >= BATCH_WEIGHT {
            outbox.close_batch();
            outbox.limit = (2 * outbox.limit).clamp(1, MOST_COMMANDS);
            let limit = outbox.limit;
            outbox.open.reserve(limit);
        }
    }

    /// Call when the program has waited for the device.
    pub fn end_burst(&self) {
        let mut outbox = self.outbox.lock();
        outbox.limit = if mem::take(&mut outbox.burst) > FEW_COMMANDS { 1 } else { FEW_COMMANDS };
    }

    pub fn flush(&self) {
        self.outbox.lock().close_batch();
        self.send_full_batches();
    }

    pub fn send_full_batches(&self) {
        if self.outbox.lock().full.is_empty() {
            return;
        }
        // Batches keep their order because they are taken under the stream's lock.
        let mut stream = self.stream.lock();
        let batches = mem::take(&mut self.outbox.lock().full);
        if let Some(pipe) = &mut stream.pipe {
            batches.into_iter().for_each(|(batch, weight)| pipe.send(batch, weight));
            if pipe.needs_attention() {
                self.bell.ring();
            }
        }
    }

    /// Goes on writing, and adds what has arrived to `reports`. Gives when the server was last heard.
    pub fn poll(&self, reports: &mut Vec<pb::Reports>) -> Result<Instant, Closed> {
        let (Stream { pipe, heard, polled }, now) = (&mut *self.stream.lock(), Instant::now());
        // If this process was frozen, the server may have been too.
        if now - mem::replace(polled, now) > FROZEN {
            *heard = now;
        }
        if let Some(pipe) = pipe {
            if pipe.pump() {
                *heard = now;
            }
            while let Some(message) = pipe.receive()? {
                reports.push(message);
            }
        }
        Ok(*heard)
    }

    /// The bytes that wait for the link.
    pub fn backlog(&self) -> usize {
        self.stream.lock().pipe.as_ref().map_or(0, Pipe::backlog)
    }

    pub fn needs_attention(&self) -> bool {
        self.stream.lock().pipe.as_ref().is_some_and(Pipe::needs_attention)
    }

    pub fn close(&self) {
        self.stream.lock().pipe = None;
        // A worker that was only stopped then sees the end, and exits. It fails if the peer was first.
        let _ = rustix::net::shutdown(&self.socket, rustix::net::Shutdown::Both);
    }
}
