//! A stream between two processes of one host: the same messages, through shared memory.
//!
//! Each message is its length in four bytes, then its encoding. The Unix socket stays open, to wake
//! a peer that sleeps and to tell when it has gone.

use std::collections::VecDeque;
use std::marker::PhantomData;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use farcl_proto::MAX_MESSAGE;
use prost::Message;
use prost::bytes::{Buf, BufMut, Bytes};
use rustix::io::Errno;
use rustix::net::{self, RecvFlags, SendFlags};

use crate::rings::Rings;
use crate::{Closed, Error};

/// The first byte after the preface, which comes with the memfd. Then follow the role and the ticket.
pub const HELLO: u8 = 0xfb;
pub const COMMANDS: u8 = 0;
pub const LANE: u8 = 1;

/// A thread that only polls still looks at the socket this often.
const POLLS_PER_LOOK: u32 = 256;

pub struct Channel {
    pub socket: OwnedFd,
    rings: Rings,
    /// A sleeper found the socket readable.
    pub rung: AtomicBool,
}

impl Channel {
    /// Runs `sleep` unless there is something to do, and has the peer wake it when there is.
    pub fn doze(&self, for_input: bool, sleep: impl FnOnce() -> bool) -> bool {
        let ours = self.rings.ours();
        ours.sleepers.0.fetch_add(1, SeqCst);
        let can_write = ours.wants_room.0.load(SeqCst) != 0 && self.rings.room() > 0;
        let ready = can_write || (for_input && self.rings.available() > 0) || sleep();
        ours.sleepers.0.fetch_sub(1, SeqCst);
        ready
    }

    fn wake_peer(&self) {
        if self.rings.theirs().sleepers.0.load(SeqCst) != 0 {
            // A full socket wakes it too, and a closed one is noticed on reading.
            let _ = net::send(&self.socket, &[0], SendFlags::DONTWAIT | SendFlags::NOSIGNAL);
        }
    }
}

pub struct LocalPipe<Out, In> {
    pub channel: Arc<Channel>,
    /// Messages that did not fit, encoded.
    unsent: VecDeque<Bytes>,
    unsent_bytes: usize,
    /// The message being read, with its length.
    partial: Vec<u8>,
    inbox: VecDeque<In>,
    closed: Option<Closed>,
    polls: u32,
    out: PhantomData<fn(Out)>,
}

impl<Out: Message, In: Message + Default> LocalPipe<Out, In> {
    pub fn new(socket: OwnedFd, rings: Rings) -> Self {
        let channel = Arc::new(Channel { socket, rings, rung: AtomicBool::new(false) });
        let (unsent, partial, inbox) = Default::default();
        Self { channel, unsent, unsent_bytes: 0, partial, inbox, closed: None, polls: 0, out: PhantomData }
    }

    pub fn send(&mut self, message: &Out) {
        let length = message.encoded_len();
        if self.unsent.is_empty() && self.channel.rings.room() >= 4 + length {
            self.channel.rings.write(4 + length, |mut room| {
                room.put_u32_le(length as u32);
                message.encode_raw(&mut room);
            });
            return self.channel.wake_peer();
        }
        let mut encoded = Vec::with_capacity(4 + length);
        encoded.put_u32_le(length as u32);
        message.encode_raw(&mut encoded);
        self.unsent_bytes += encoded.len();
        self.unsent.push_back(encoded.into());
        self.write_more();
    }

    pub fn write_more(&mut self) {
        self.polls = self.polls.wrapping_add(1);
        if self.channel.rung.load(SeqCst) || self.polls.is_multiple_of(POLLS_PER_LOOK) {
            self.look_at_socket();
        }
        if self.unsent.is_empty() {
            return;
        }
        let rings = &self.channel.rings;
        while let Some(next) = self.unsent.front_mut()
            && let length @ 1.. = next.len().min(rings.room())
        {
            rings.write(length, |room| next.copy_to_slice(room));
            self.unsent_bytes -= length;
            if next.is_empty() {
                self.unsent.pop_front();
            }
            self.channel.wake_peer();
        }
        rings.ours().wants_room.0.store((!self.unsent.is_empty()).into(), SeqCst);
    }

    fn look_at_socket(&mut self) {
        self.channel.rung.store(false, SeqCst);
        match net::recv(&self.channel.socket, &mut [0; 256], RecvFlags::DONTWAIT) {
            Ok((1.., _)) | Err(Errno::AGAIN | Errno::INTR) => {}
            // What the peer wrote before it left is still to be read.
            _ if self.channel.rings.available() > 0 => {}
            _ => self.close("it closed"),
        }
    }

    fn close(&mut self, cause: &str) {
        self.closed.get_or_insert_with(|| Error::Broken(cause.to_owned()).into());
    }

    /// Reads at most one message, so that a reader that is behind holds the writer back.
    pub fn pump(&mut self) -> bool {
        self.write_more();
        let mut arrived = false;
        while self.closed.is_none() {
            let wanted =
                self.partial.first_chunk().map_or(4, |length| 4 + u32::from_le_bytes(*length) as usize);
            if wanted > MAX_MESSAGE {
                self.close("a message is too large");
            } else if self.partial.len() == wanted {
                match In::decode(Bytes::from(std::mem::take(&mut self.partial)).slice(4..)) {
                    Ok(message) => self.inbox.push_back(message),
                    Err(_) => self.close("a message is malformed"),
                }
                break;
            } else if let length @ 1.. = self.channel.rings.available().min(wanted - self.partial.len()) {
                self.channel.rings.read(length, &mut self.partial);
                arrived = true;
            } else {
                break;
            }
        }
        if arrived && self.channel.rings.theirs().wants_room.0.load(SeqCst) != 0 {
            self.channel.wake_peer();
        }
        arrived
    }

    pub fn receive(&mut self) -> Result<Option<In>, Closed> {
        self.inbox
            .pop_front()
            .map_or_else(|| self.closed.clone().map_or(Ok(None), Err), |message| Ok(Some(message)))
    }

    pub fn backlog(&self) -> usize {
        self.unsent_bytes
    }

    pub fn has_message(&self) -> bool {
        !self.inbox.is_empty() || self.closed.is_some()
    }

    pub fn needs_attention(&self) -> bool {
        self.unsent_bytes > 0 || self.has_message()
    }
}
