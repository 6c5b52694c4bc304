//! The client's side: calls to a gateway, and connections to the worker that it starts.

use std::io::IoSlice;
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use farcl_proto::gateway_client::GatewayClient;
use farcl_proto::worker_client::WorkerClient;
use farcl_proto::{self as pb, preface};
use futures_util::future::BoxFuture;
use hyper::client::conn::http2;
use hyper_util::rt::TokioIo;
use prost::Message;
use rustix::net::{self, SendFlags};
use rustls::pki_types::ServerName;
use tonic::body::Body;
use tonic::{Request, Response, Status, Streaming};

use crate::grpc::{GrpcPipe, Incoming, Outgoing};
use crate::local::{self, LocalPipe};
use crate::pipe::Transport;
use crate::raw::RawLink;
use crate::reactor::{FRAME, Reactor, SEND_BUFFER, Spawner, WINDOW};
use crate::rings::Rings;
use crate::socket::{Io, Socket, Stream};
use crate::{Address, Error, Pipe, ServerUrl, descriptors, tls};

/// A resolved address. A session's connections all go to the one that answered `Open`.
#[derive(Clone)]
enum Peer {
    Tcp(SocketAddr),
    Unix(PathBuf),
}

impl Peer {
    fn connect(&self, timeout: Duration) -> Result<OwnedFd, Error> {
        let timeout = timeout.max(Duration::from_millis(1));
        match self {
            Self::Tcp(address) => TcpStream::connect_timeout(address, timeout).map(OwnedFd::from),
            Self::Unix(path) => (|| {
                let flags = net::SocketFlags::CLOEXEC;
                let fd = net::socket_with(net::AddressFamily::UNIX, net::SocketType::STREAM, flags, None)?;
                net::sockopt::set_socket_timeout(&fd, net::sockopt::Timeout::Send, Some(timeout))?;
                net::connect(&fd, &net::SocketAddrUnix::new(path)?)?;
                Ok(fd)
            })(),
        }
        .map_err(Error::connecting)
    }

    /// Tries each of the name's addresses, with an equal share of the time that is left.
    fn find(address: &Address, deadline: Instant) -> Result<(Self, OwnedFd), Error> {
        let peers: Vec<_> = match address {
            Address::Unix(path) => vec![Self::Unix(path.clone())],
            Address::Tcp { host, port } => {
                (host.as_str(), *port).to_socket_addrs().map_err(Error::Resolve)?.map(Self::Tcp).collect()
            }
        };
        let mut failure = Error::Silent;
        for (index, peer) in peers.iter().enumerate() {
            match peer
                .connect(deadline.saturating_duration_since(Instant::now()) / (peers.len() - index) as u32)
            {
                Ok(fd) => return Ok((peer.clone(), fd)),
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }
}

#[derive(Clone)]
struct Tls(Arc<rustls::ClientConfig>, ServerName<'static>);

/// An HTTP/2 connection, as the service that tonic's clients call.
#[derive(Clone)]
struct Channel {
    sender: http2::SendRequest<Body>,
    secure: bool,
    bearer: Option<http::HeaderValue>,
}

impl Channel {
    async fn open(
        stream: Stream,
        spawner: Spawner,
        tls: Option<Tls>,
        token: Option<String>,
    ) -> Result<Self, Error> {
        let secure = tls.is_some();
        let io: Box<dyn Io> = match tls {
            None => Box::new(stream),
            Some(Tls(config, name)) => {
                let connecting = tokio_rustls::TlsConnector::from(config)
                    .connect_with(name, stream, |tls| tls.set_buffer_limit(Some(SEND_BUFFER / 4)));
                Box::new(connecting.await.map_err(Error::handshaking)?)
            }
        };
        let (sender, connection) = http2::Builder::new(spawner.clone())
            .initial_stream_window_size(WINDOW)
            .initial_connection_window_size(WINDOW)
            .max_frame_size(FRAME)
            .max_send_buf_size(SEND_BUFFER)
            .handshake(TokioIo::new(io))
            .await
            .map_err(|error| Error::broken(&error))?;
        spawner.spawn(connection);
        let bearer =
            token.map(|token| format!("Bearer {token}").parse()).transpose().map_err(|_| Error::Token)?;
        Ok(Self { sender, secure, bearer })
    }

    fn origin(&self) -> http::Uri {
        http::Uri::from_static(if self.secure { "https://farcl" } else { "http://farcl" })
    }
}

impl tower::Service<http::Request<Body>> for Channel {
    type Response = http::Response<hyper::body::Incoming>;
    type Error = hyper::Error;
    type Future = BoxFuture<'static, Result<Self::Response, Self::Error>>;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
        self.sender.poll_ready(cx)
    }

    fn call(&mut self, mut request: http::Request<Body>) -> Self::Future {
        request.headers_mut().extend(self.bearer.clone().map(|bearer| (http::header::AUTHORIZATION, bearer)));
        Box::pin(self.sender.send_request(request))
    }
}

/// A connection to a gateway, good until its deadline.
pub struct Gateway {
    reactor: Reactor,
    client: GatewayClient<Channel>,
    peer: Peer,
    secure: bool,
    deadline: Instant,
}

impl Gateway {
    /// Everything but the lookup of the host's name keeps to the deadline.
    pub fn connect(url: &ServerUrl, ca: Option<&Path>, deadline: Instant) -> Result<Self, Error> {
        let tls = match &url.address {
            Address::Tcp { host, .. } if url.tls => {
                let name = ServerName::try_from(host.clone())
                    .map_err(|error| Error::Authority(error.to_string()))?;
                Some(Tls(tls::client(url.pin, ca)?, name))
            }
            _ => None,
        };
        let (peer, fd) = Peer::find(&url.address, deadline)?;
        let mut reactor = Reactor::new(Socket::new(fd));
        if matches!(peer, Peer::Unix(_)) {
            // Any descriptor shows the gateway whether they get through; with a forwarder in between, none do.
            reactor.socket.enclose(rustix::event::eventfd(0, rustix::event::EventfdFlags::CLOEXEC).ok());
        }
        let opening =
            Channel::open(Stream(reactor.socket.clone()), reactor.spawner.clone(), tls, url.token.clone());
        let channel = reactor.block_on(deadline, opening).ok_or(Error::Silent)??;
        let origin = channel.origin();
        let client = GatewayClient::with_origin(channel, origin);
        Ok(Self { reactor, client, peer, secure: url.tls, deadline })
    }

    fn call<T: Send + 'static>(
        &mut self,
        call: impl Future<Output = Result<Response<T>, Status>> + Send + 'static,
    ) -> Result<T, Error> {
        match self.reactor.block_on(self.deadline, call).ok_or(Error::Silent)?.map_err(Error::from) {
            Err(Error::Broken(cause)) if !self.secure && matches!(self.peer, Peer::Tcp(_)) => {
                Err(Error::Broken(format!("{cause}; if it uses TLS, the URL starts with farcl://")))
            }
            answer => answer.map(Response::into_inner),
        }
    }

    pub fn status(&mut self) -> Result<pb::StatusResponse, Error> {
        let mut client = self.client.clone();
        self.call(async move { client.status(pb::StatusRequest {}).await })
    }

    pub fn open(&mut self, request: pb::OpenRequest) -> Result<(pb::OpenResponse, SessionDialer), Error> {
        let mut client = self.client.clone();
        let response = self.call(async move { client.open(request).await })?;
        let malformed = |_| Error::Broken("its answer is malformed".to_owned());
        let session = response.session[..].try_into().map_err(malformed)?;
        let mut tls = None;
        if self.secure {
            let pin = response.pin[..].try_into().map_err(malformed)?;
            let name = ServerName::IpAddress(std::net::Ipv4Addr::UNSPECIFIED.into());
            tls = Some(Tls(tls::client(Some(pin), None)?, name));
        }
        let dialer = SessionDialer {
            peer: self.peer.clone(),
            session,
            ticket: response.ticket.clone(),
            tls,
            local: response.shared_memory && matches!(self.peer, Peer::Unix(_)),
        };
        Ok((response, dialer))
    }
}

/// Makes the connections of one session.
#[derive(Clone)]
pub struct SessionDialer {
    peer: Peer,
    session: preface::SessionId,
    ticket: String,
    tls: Option<Tls>,
    /// Whether messages go through shared memory.
    local: bool,
}

impl SessionDialer {
    pub fn uses_shared_memory(&self) -> bool {
        self.local
    }

    /// The command stream. Its handshakes go on as the pipe is pumped.
    pub fn commands(&self, timeout: Duration) -> Result<Pipe<pb::Batch, pb::Reports>, Error> {
        self.dial(timeout, local::COMMANDS, |mut client, request| async move { client.run(request).await })
    }

    /// One more lane for bulk data.
    pub fn lane(&self, timeout: Duration) -> Result<Pipe<pb::Piece, pb::PieceResult>, Error> {
        self.dial(timeout, local::LANE, |mut client, request| async move { client.transfer(request).await })
    }

    /// A connection for measuring the bare link. It fails whenever it stalls for `patience`.
    pub fn raw(&self, patience: Duration) -> Result<RawLink, Error> {
        RawLink::dial(self.peer.connect(patience)?, &self.session, &self.ticket, patience)
    }

    fn dial<Out: Message + 'static, In: Message + Default + 'static, Call>(
        &self,
        timeout: Duration,
        role: u8,
        call: impl FnOnce(WorkerClient<Channel>, Request<Outgoing<Out>>) -> Call + Send + 'static,
    ) -> Result<Pipe<Out, In>, Error>
    where
        Call: Future<Output = Result<Response<Streaming<In>>, Status>> + Send,
    {
        let fd = self.peer.connect(timeout)?;
        net::send(&fd, &preface::encode(&self.session), SendFlags::NOSIGNAL)
            .map_err(|error| Error::Connect(error.into()))?;
        // Where no shared memory can be had, the socket does as well.
        if let Some((rings, file)) = self.local.then(Rings::create).and_then(Result::ok) {
            let hello = [&[local::HELLO, role], self.ticket.as_bytes()].concat();
            descriptors::send(&fd, &[IoSlice::new(&hello)], Some(file.as_fd()))
                .map_err(|error| Error::Connect(error.into()))?;
            return Ok(Pipe(Transport::Local(LocalPipe::new(fd, rings))));
        }
        let reactor = Reactor::new(Socket::new(fd));
        let stream = Stream(reactor.socket.clone());
        let opening =
            Channel::open(stream, reactor.spawner.clone(), self.tls.clone(), Some(self.ticket.clone()));
        let ((outgoing, requests), (incoming, collector)) = (Outgoing::pair(), Incoming::pair());
        reactor.spawner.spawn(async move {
            let stream = async {
                let channel = opening.await?;
                let origin = channel.origin();
                let client =
                    WorkerClient::with_origin(channel, origin).max_decoding_message_size(pb::MAX_MESSAGE);
                Ok(call(client, Request::new(requests)).await?.into_inner())
            };
            collector.collect(stream.await).await;
        });
        Ok(GrpcPipe::start(reactor, outgoing, incoming))
    }
}
