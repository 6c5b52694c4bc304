//! The worker's side of a session connection.

use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Instant;

use farcl_proto::worker_server::{Worker, WorkerServer};
use farcl_proto::{self as pb};
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::net::RecvFlags;
use subtle::ConstantTimeEq;
use tokio::sync::oneshot;
use tonic::{Request, Response, Status, Streaming};

use crate::grpc::{GrpcPipe, Incoming, Outgoing};
use crate::local::{self, LocalPipe};
use crate::pipe::Transport;
use crate::raw::{self, RawLink};
use crate::reactor::{FRAME, Reactor, SEND_BUFFER, Spawner, WINDOW};
use crate::rings::Rings;
use crate::socket::{Io, Socket, Stream};
use crate::{Pipe, descriptors};

pub enum Accepted {
    Commands(Pipe<pb::Reports, pb::Batch>),
    Lane(Pipe<pb::PieceResult, pb::Piece>),
    Raw(RawLink),
}

/// Serves a connection until its one call arrives with the ticket. Gives `None` if none does.
pub fn accept(
    fd: OwnedFd,
    tls: Option<Arc<rustls::ServerConfig>>,
    ticket: String,
    deadline: Instant,
) -> Option<Accepted> {
    let (mut first, patience) =
        ([0], Timespec::try_from(deadline.saturating_duration_since(Instant::now())).ok()?);
    rustix::io::retry_on_intr(|| {
        rustix::event::poll(&mut [PollFd::new(&fd, PollFlags::IN)], Some(&patience))
    })
    .ok()?;
    rustix::net::recv(&fd, &mut first, RecvFlags::PEEK | RecvFlags::DONTWAIT)
        .ok()
        .filter(|(length, _)| *length == 1)?;
    if first == [local::HELLO] {
        return accept_local(fd, &ticket);
    }
    if first == [raw::HELLO] {
        return RawLink::admit(fd, &ticket, deadline).map(Accepted::Raw);
    }
    let mut reactor = Reactor::new(Socket::new(fd));
    let (stream, spawner) = (Stream(reactor.socket.clone()), reactor.spawner.clone());
    let (sender, called) = oneshot::channel();
    let service = Service { ticket, spawner: spawner.clone(), first_call: Mutex::new(Some(sender)) };
    reactor.spawner.spawn(async move {
        let io: Box<dyn Io> = match tls {
            None => Box::new(stream),
            Some(config) => {
                let accepting = tokio_rustls::TlsAcceptor::from(config)
                    .accept_with(stream, |tls| tls.set_buffer_limit(Some(SEND_BUFFER / 4)));
                Box::new(accepting.await.ok()?)
            }
        };
        let service = WorkerServer::new(service).max_decoding_message_size(pb::MAX_MESSAGE);
        let connection = hyper::server::conn::http2::Builder::new(spawner)
            .initial_stream_window_size(WINDOW)
            .initial_connection_window_size(WINDOW)
            .max_frame_size(FRAME)
            .max_send_buf_size(SEND_BUFFER)
            .max_concurrent_streams(1)
            .serve_connection(TokioIo::new(io), TowerToHyperService::new(service));
        connection.await.ok()
    });
    Some(reactor.block_on(deadline, called)?.ok()?(reactor))
}

fn accept_local(fd: OwnedFd, ticket: &str) -> Option<Accepted> {
    let mut hello = vec![0; 2 + ticket.len()];
    let (_, file) = descriptors::receive(&fd, &mut hello, RecvFlags::DONTWAIT).ok()?;
    let rings = Rings::open(&file.filter(|_| hello[2..].ct_eq(ticket.as_bytes()).into())?).ok()?;
    match hello[1] {
        local::COMMANDS => Some(Accepted::Commands(Pipe(Transport::Local(LocalPipe::new(fd, rings))))),
        local::LANE => Some(Accepted::Lane(Pipe(Transport::Local(LocalPipe::new(fd, rings))))),
        _ => None,
    }
}

/// Whether a request carries this secret as its bearer token. The time taken does not
/// depend on how much of it matches.
pub fn bears<T>(request: &Request<T>, secret: &str) -> bool {
    let header = request.metadata().get("authorization").map(|value| value.as_bytes());
    header
        .and_then(|value| value.strip_prefix(b"Bearer "))
        .is_some_and(|token| token.ct_eq(secret.as_bytes()).into())
}

type Finish = Box<dyn FnOnce(Reactor) -> Accepted + Send>;
type Responses<T> = BoxStream<'static, Result<T, Status>>;

struct Service {
    ticket: String,
    spawner: Spawner,
    first_call: Mutex<Option<oneshot::Sender<Finish>>>,
}

impl Service {
    fn admit<Out: Send + 'static, In: Send + 'static>(
        &self,
        request: Request<Streaming<In>>,
        wrap: fn(Pipe<Out, In>) -> Accepted,
    ) -> Result<Response<Responses<Out>>, Status> {
        if !bears(&request, &self.ticket) {
            return Err(Status::unauthenticated("wrong ticket"));
        }
        let first_call = self.first_call.lock().take();
        let first_call =
            first_call.ok_or_else(|| Status::failed_precondition("one call for each connection"))?;
        let ((outgoing, responses), (incoming, collector)) = (Outgoing::pair(), Incoming::pair());
        self.spawner.spawn(collector.collect(Ok(request.into_inner())));
        // Nobody listens after the deadline, and then the connection closes.
        let _ = first_call.send(Box::new(move |reactor| wrap(GrpcPipe::start(reactor, outgoing, incoming))));
        Ok(Response::new(responses.map(Ok).boxed()))
    }
}

#[tonic::async_trait]
impl Worker for Service {
    type RunStream = Responses<pb::Reports>;
    type TransferStream = Responses<pb::PieceResult>;

    async fn run(&self, request: Request<Streaming<pb::Batch>>) -> Result<Response<Self::RunStream>, Status> {
        self.admit(request, Accepted::Commands)
    }

    async fn transfer(
        &self,
        request: Request<Streaming<pb::Piece>>,
    ) -> Result<Response<Self::TransferStream>, Status> {
        self.admit(request, Accepted::Lane)
    }
}
