//! The daemon that clients first talk to. It loads no driver and carries no session's data:
//! it checks the token, starts a worker, and passes it the session's sockets.

mod identity;
mod listener;
mod process;
mod service;
mod sessions;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, bail};
use farcl_link::{Address, ServerUrl};
use farcl_proto::gateway_server::GatewayServer;
use farcl_proto::preface;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};
use tokio_rustls::TlsAcceptor;
use tonic::service::Routes;
use tower::ServiceExt;
use tracing::{debug, warn};

use identity::Identity;
pub use identity::write_private;
use listener::{Connection, Listener};
use service::{Peer, Service};
use sessions::Sessions;

/// How long a connection has to say what it is, and to finish its TLS handshake.
const GREETING_TIME: Duration = Duration::from_secs(10);

pub struct Options {
    pub listen: Address,
    pub plaintext: bool,
    /// Where the token and the certificate are kept. A Unix socket needs neither.
    pub state_dir: PathBuf,
    /// Whether to keep a worker ready, with the drivers loaded, for the next session.
    pub spare_worker: bool,
}

pub struct Gateway {
    listener: Listener,
    url: ServerUrl,
    front: Front,
}

/// What each connection needs.
#[derive(Clone)]
struct Front {
    sessions: Arc<Sessions>,
    routes: Routes,
    tls: Option<TlsAcceptor>,
}

impl Gateway {
    /// Listens, and has a first worker find the host's devices.
    pub async fn start(options: Options) -> anyhow::Result<Self> {
        let (listener, address) = Listener::bind(&options.listen)
            .await
            .with_context(|| format!("cannot listen on {}", options.listen))?;
        let mut url = ServerUrl { address, tls: false, token: None, pin: None };
        let mut tls = None;
        if matches!(url.address, Address::Tcp { .. }) {
            url.token = Some(identity::token(&options.state_dir)?);
            if !options.plaintext {
                let identity = Identity::load(&options.state_dir)?;
                (url.tls, url.pin, tls) = (true, Some(identity.pin), Some(identity.config.into()));
            }
        }

        // Whoever has the token shares this cache, and nobody else. A Unix socket's clients are its owner.
        let cache = url
            .token
            .is_some()
            .then(|| identity::private_folder(&options.state_dir.join("cache")))
            .transpose()?;
        let sessions = Sessions::start(options.spare_worker, cache).await?;
        if sessions.catalog.platforms.iter().all(|platform| platform.devices.is_empty()) {
            sessions.stop().await;
            bail!(
                "this host has no OpenCL device; install your GPU's OpenCL driver (such as nvidia-opencl-icd), \
                 or pocl-opencl-icd to use the CPU"
            );
        }
        let (health, health_service) = tonic_health::server::health_reporter();
        health.set_serving::<GatewayServer<Service>>().await;
        let service = Service { sessions: sessions.clone(), token: url.token.clone(), tls: url.tls };
        let routes = Routes::new(GatewayServer::new(service).max_decoding_message_size(64 << 10));
        Ok(Self {
            listener,
            url,
            front: Front { sessions, routes: routes.add_service(health_service).prepare(), tls },
        })
    }

    pub fn url(&self) -> &ServerUrl {
        &self.url
    }

    pub fn catalog(&self) -> &farcl_proto::Catalog {
        &self.front.sessions.catalog
    }

    /// Serves until `stop` is done, then ends all sessions.
    pub async fn serve<T>(self, stop: impl Future<Output = T>) -> T {
        let accept = async {
            loop {
                match self.listener.accept().await {
                    Ok(connection) => drop(tokio::spawn(self.front.clone().serve(connection))),
                    Err(error) => {
                        warn!(%error, "cannot accept a connection");
                        tokio::time::sleep(Duration::from_millis(100)).await;
                    }
                }
            }
        };
        let result = tokio::select! {
            result = stop => result,
            never = accept => never,
        };
        drop(self.listener);
        self.front.sessions.stop().await;
        result
    }
}

impl Front {
    async fn serve(self, connection: Connection) {
        let Ok(passes_descriptors) =
            tokio::time::timeout(GREETING_TIME, connection.brings_descriptor()).await
        else {
            return;
        };
        let peer = Peer { address: connection.peer(), passes_descriptors };
        let result = match connection {
            Connection::Tcp(stream, _) => self.route(stream, &peer).await,
            Connection::Unix(stream) => self.route(stream, &peer).await,
        };
        if let Err(error) = result {
            debug!(peer = %peer.address, %error, "a connection failed");
        }
    }

    async fn route<S>(self, mut stream: S, peer: &Peer) -> anyhow::Result<()>
    where
        S: AsyncRead + AsyncWrite + std::os::fd::AsFd + Send + Unpin + 'static,
    {
        // No more than this is read of a session's connection: the rest is its worker's.
        let mut first = [0; preface::LENGTH];
        tokio::time::timeout(GREETING_TIME, stream.read_exact(&mut first)).await??;
        if let Some(session) = preface::decode(&first) {
            return self.sessions.attach(&session, stream.as_fd());
        }
        let (reader, writer) = tokio::io::split(stream);
        let stream = tokio::io::join(std::io::Cursor::new(first).chain(reader), writer);
        match &self.tls {
            Some(tls) => {
                self.serve_grpc(tokio::time::timeout(GREETING_TIME, tls.accept(stream)).await??, peer).await
            }
            None => self.serve_grpc(stream, peer).await,
        }
    }

    async fn serve_grpc(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin,
        peer: &Peer,
    ) -> anyhow::Result<()> {
        let peer = peer.clone();
        let service =
            self.routes.clone().map_request(move |mut request: http::Request<hyper::body::Incoming>| {
                request.extensions_mut().insert(peer.clone());
                request
            });
        let builder = hyper::server::conn::http2::Builder::new(TokioExecutor::new());
        Ok(builder.serve_connection(TokioIo::new(stream), TowerToHyperService::new(service)).await?)
    }
}
