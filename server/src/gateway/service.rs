//! The gateway's gRPC calls.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use farcl_proto::gateway_server::Gateway;
use farcl_proto::{self as pb, PROTOCOL, VERSION, printable};
use tonic::{Request, Response, Status};
use tracing::warn;

use super::identity::{random, self_signed};
use super::listener::host_name;
use super::sessions::Sessions;
use crate::control::Assignment;

/// Who is calling, as a request's extension.
#[derive(Clone, Default)]
pub struct Peer {
    pub address: String,
    pub passes_descriptors: bool,
}

pub struct Service {
    pub sessions: Arc<Sessions>,
    /// None on a Unix socket, whose file mode admits clients.
    pub token: Option<String>,
    pub tls: bool,
}

impl Service {
    fn admit<T>(&self, request: &Request<T>) -> Result<Peer, Status> {
        let peer: Peer = request.extensions().get().cloned().unwrap_or_default();
        if self.token.as_ref().is_some_and(|token| !farcl_link::bears(request, token)) {
            warn!(peer = %peer.address, "refused a wrong token");
            return Err(Status::unauthenticated("wrong token"));
        }
        Ok(peer)
    }

    fn start_session(&self, program: &str, peer: Peer) -> anyhow::Result<pb::OpenResponse> {
        let mut assignment = Assignment { ticket: hex::encode(random::<32>()?), ..Default::default() };
        let mut response = pb::OpenResponse {
            ticket: assignment.ticket.clone(),
            shared_memory: peer.passes_descriptors,
            server_name: host_name(),
            catalog: Some(self.sessions.catalog.clone()),
            ..Default::default()
        };
        if self.tls {
            // A worker runs its client's code, so it never holds the server's own key.
            let made = self_signed()?;
            (assignment.certificate, assignment.key) =
                (made.cert.der().to_vec(), made.signing_key.serialize_der());
            response.pin = farcl_link::tls::pin_of(&assignment.certificate).to_vec().into();
        }
        response.session = self.sessions.open(assignment, printable(program), peer.address)?.to_vec().into();
        Ok(response)
    }
}

#[tonic::async_trait]
impl Gateway for Service {
    async fn open(&self, request: Request<pb::OpenRequest>) -> Result<Response<pb::OpenResponse>, Status> {
        let peer = self.admit(&request)?;
        let pb::OpenRequest { protocol, version, program } = request.into_inner();
        if protocol != PROTOCOL {
            return Err(Status::failed_precondition(format!(
                "the server (farcl {VERSION}) speaks protocol {PROTOCOL} and the client (farcl {}) protocol \
                 {protocol}; upgrade the older one",
                printable(&version)
            )));
        }
        self.start_session(&program, peer).map(Response::new).map_err(|error| {
            warn!("cannot open a session: {error:#}");
            Status::unavailable(format!("{error:#}"))
        })
    }

    async fn status(
        &self,
        request: Request<pb::StatusRequest>,
    ) -> Result<Response<pb::StatusResponse>, Status> {
        self.admit(&request)?;
        Ok(Response::new(pb::StatusResponse {
            server_name: host_name(),
            version: VERSION.to_owned(),
            protocol: PROTOCOL,
            catalog: Some(self.sessions.catalog.clone()),
            sessions: self.sessions.list(),
            round_trips: self.sessions.round_trips.load(Ordering::Relaxed),
            launches: self.sessions.launches.load(Ordering::Relaxed),
        }))
    }
}
