//! A bidirectional gRPC call, as a pipe.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use parking_lot::Mutex;
use rustix::event::PollFlags;

use crate::pipe::Transport;
use crate::reactor::Reactor;
use crate::socket::Socket;
use crate::{Closed, Error, Pipe};

pub struct GrpcPipe<Out, In> {
    reactor: Reactor,
    outgoing: Outgoing<Out>,
    incoming: Incoming<In>,
}

impl<Out, In> GrpcPipe<Out, In> {
    pub fn start(mut reactor: Reactor, outgoing: Outgoing<Out>, incoming: Incoming<In>) -> Pipe<Out, In> {
        reactor.run();
        Pipe(Transport::Grpc(Self { reactor, outgoing, incoming }))
    }

    pub fn send(&mut self, message: Out, weight: usize) {
        let mut queue = self.outgoing.0.lock();
        queue.weight += weight;
        queue.messages.push_back((message, weight));
        if let Some(waker) = queue.waker.take() {
            waker.wake();
        }
        drop(queue);
        self.reactor.run();
    }

    pub fn pump(&mut self) -> bool {
        let arrived = self.reactor.socket.refresh();
        self.reactor.run();
        arrived
    }

    pub fn write_more(&mut self) {
        self.reactor.socket.retry_write();
        self.reactor.run();
    }

    pub fn receive(&mut self) -> Result<Option<In>, Closed> {
        let mut inbox = self.incoming.0.lock();
        match inbox.messages.pop_front() {
            None => inbox.closed.clone().map_or(Ok(None), Err),
            message => Ok(message),
        }
    }

    pub fn backlog(&self) -> usize {
        self.outgoing.0.lock().weight
    }

    pub fn queued(&self) -> usize {
        self.outgoing.0.lock().messages.len()
    }

    pub fn is_open(&self) -> bool {
        self.incoming.0.lock().open
    }

    pub fn has_message(&self) -> bool {
        let inbox = self.incoming.0.lock();
        !inbox.messages.is_empty() || inbox.closed.is_some()
    }

    pub fn needs_attention(&self) -> bool {
        self.has_message() || self.backlog() > 0 || self.reactor.socket.interest() != PollFlags::IN
    }

    pub fn socket(&self) -> Arc<Socket> {
        self.reactor.socket.clone()
    }
}

struct Queue<T> {
    messages: VecDeque<(T, usize)>,
    weight: usize,
    waker: Option<Waker>,
}

/// The messages to send, as the stream that tonic encodes.
pub(crate) struct Outgoing<T>(Arc<Mutex<Queue<T>>>);

impl<T> Outgoing<T> {
    pub fn pair() -> (Self, Self) {
        let queue = Arc::new(Mutex::new(Queue { messages: VecDeque::new(), weight: 0, waker: None }));
        (Self(queue.clone()), Self(queue))
    }
}

impl<T> futures_util::Stream for Outgoing<T> {
    type Item = T;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<T>> {
        let mut queue = self.0.lock();
        let Some((message, weight)) = queue.messages.pop_front() else {
            queue.waker = Some(cx.waker().clone());
            return Poll::Pending;
        };
        queue.weight -= weight;
        Poll::Ready(Some(message))
    }
}

struct Inbox<T> {
    messages: VecDeque<T>,
    /// The handshakes are over, and the call has been taken.
    open: bool,
    closed: Option<Closed>,
}

/// The messages that tonic has decoded.
pub(crate) struct Incoming<T>(Arc<Mutex<Inbox<T>>>);

impl<T> Incoming<T> {
    pub fn pair() -> (Self, Self) {
        let inbox = Arc::new(Mutex::new(Inbox { messages: VecDeque::new(), open: false, closed: None }));
        (Self(inbox.clone()), Self(inbox))
    }

    /// Collects the stream's messages until it ends.
    pub async fn collect(self, stream: Result<tonic::Streaming<T>, Error>) {
        self.0.lock().open = stream.is_ok();
        let cause = match stream {
            Err(error) => error,
            Ok(mut stream) => loop {
                match stream.message().await {
                    Ok(Some(message)) => self.0.lock().messages.push_back(message),
                    Ok(None) => break Error::Broken("the stream ended".to_owned()),
                    Err(status) => break status.into(),
                }
            },
        };
        self.0.lock().closed = Some(cause.into());
    }
}
