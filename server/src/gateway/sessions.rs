//! The sessions of a server, and the life of each one's worker.

use std::collections::BTreeMap;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context as _, bail};
use farcl_proto::preface::SessionId;
use farcl_proto::{Catalog, SessionStatus};
use opencl_sys::CL_DEVICE_NAME;
use parking_lot::Mutex;
use tokio::sync::watch;
use tracing::{error, info, warn};

use super::identity::random;
use super::process::Process;
use crate::control::{self, Assignment, Order};

const DRIVER_START_TIME: Duration = Duration::from_secs(120);

/// A driver that is loading in a new spare slows the session's first context, so that goes first.
const SPARE_DELAY: Duration = Duration::from_secs(1);

struct Session {
    worker: OwnedFd,
    pid: u32,
    program: String,
    peer: String,
    opened: Instant,
}

pub struct Sessions {
    /// From the first worker. With it, `Open` need not wait for a driver to start.
    pub catalog: Catalog,
    pub launches: AtomicU64,
    pub round_trips: AtomicU64,
    open: Mutex<BTreeMap<SessionId, Session>>,
    spare: Mutex<Option<Process>>,
    keep_spare: bool,
    cache: Option<PathBuf>,
    /// Each session's supervisor holds a receiver.
    stopping: watch::Sender<bool>,
}

/// A session's name in logs and in `farcl status`. The whole id stays with its client.
fn short(id: &SessionId) -> String {
    hex::encode(&id[..4])
}

fn device_names(catalog: &Catalog) -> Vec<String> {
    let devices = catalog.platforms.iter().flat_map(|platform| &platform.devices);
    devices.filter_map(|device| Some(device.info.as_ref()?.text(CL_DEVICE_NAME))).collect()
}

impl Sessions {
    pub async fn start(keep_spare: bool, cache: Option<PathBuf>) -> anyhow::Result<Arc<Self>> {
        let mut first = Process::spawn(cache.as_deref())?;
        let news = tokio::time::timeout(DRIVER_START_TIME, first.news()).await;
        let news = news.context("the OpenCL drivers did not start; does clinfo work here?")?;
        let Ok(control::News { catalog: Some(catalog), .. }) = news else {
            bail!(
                "a worker ended while it loaded the OpenCL drivers ({}); does clinfo work here?",
                first.end().await?
            );
        };
        Ok(Arc::new(Self {
            catalog,
            launches: AtomicU64::new(0),
            round_trips: AtomicU64::new(0),
            open: Mutex::default(),
            spare: Mutex::new(Some(first)),
            keep_spare,
            cache,
            stopping: watch::Sender::new(false),
        }))
    }

    pub fn open(
        self: &Arc<Self>,
        assignment: Assignment,
        program: String,
        peer: String,
    ) -> anyhow::Result<SessionId> {
        anyhow::ensure!(!*self.stopping.borrow(), "the server is shutting down");
        let (id, order) = (random()?, Order { assignment: Some(assignment) });
        let assign = |process: Process| control::send_order(&process.socket, &order, None).map(|()| process);
        // The spare may have died while it waited.
        let process = match self.spare.lock().take().map(assign) {
            Some(Ok(process)) => process,
            _ => assign(Process::spawn(self.cache.as_deref())?).context("a new worker ended at once")?,
        };
        let (worker, pid) = (process.socket.as_fd().try_clone_to_owned()?, process.pid);
        info!(session = %short(&id), ?program, %peer, pid, "session opened");
        self.open.lock().insert(id, Session { worker, pid, program, peer, opened: Instant::now() });
        tokio::spawn(self.clone().supervise(id, process, self.stopping.subscribe()));
        Ok(id)
    }

    /// Passes a connection to its session's worker.
    pub fn attach(&self, id: &SessionId, connection: BorrowedFd<'_>) -> anyhow::Result<()> {
        let open = self.open.lock();
        let session = open.get(id).context("no such session")?;
        Ok(control::send_order(&session.worker, &Order::default(), Some(connection))?)
    }

    async fn supervise(
        self: Arc<Self>,
        id: SessionId,
        mut process: Process,
        mut stopping: watch::Receiver<bool>,
    ) {
        let (session, mut counts) = (short(&id), None);
        let listen = async {
            while let Ok(news) = process.news().await {
                match news.catalog {
                    Some(catalog) if device_names(&catalog) == device_names(&self.catalog) => {}
                    Some(_) => return error!(%session, "the host's devices have changed; restart the server"),
                    None => return counts = Some((news.launches, news.round_trips)),
                }
            }
        };
        tokio::select! {
            () = listen => {}
            _ = stopping.wait_for(|&stopping| stopping) => {}
            never = async {
                tokio::time::sleep(SPARE_DELAY).await;
                self.replace_spare();
                std::future::pending().await
            } => never,
        }
        let status = process.end().await;
        self.replace_spare();
        let (launches, round_trips) = counts.unwrap_or_default();
        self.launches.fetch_add(launches, Ordering::Relaxed);
        self.round_trips.fetch_add(round_trips, Ordering::Relaxed);
        let seconds = self.open.lock().remove(&id).map_or(0, |session| session.opened.elapsed().as_secs());
        match status {
            Ok(status) if counts.is_none() && !*self.stopping.borrow() => {
                warn!(%session, seconds, %status, "session ended: its worker crashed or was killed");
            }
            _ => info!(%session, seconds, launches, round_trips, "session ended"),
        }
    }

    fn replace_spare(&self) {
        let mut spare = self.spare.lock();
        if self.keep_spare && spare.is_none() && !*self.stopping.borrow() {
            *spare = Process::spawn(self.cache.as_deref()).inspect_err(|error| warn!("{error:#}")).ok();
        }
    }

    pub fn list(&self) -> Vec<SessionStatus> {
        let describe = |(id, session): (&SessionId, &Session)| SessionStatus {
            id: short(id),
            program: session.program.clone(),
            peer: session.peer.clone(),
            worker_pid: session.pid,
            seconds: session.opened.elapsed().as_secs(),
        };
        self.open.lock().iter().map(describe).collect()
    }

    /// Ends every worker, and waits until they are gone.
    pub async fn stop(&self) {
        self.stopping.send_replace(true);
        let spare = self.spare.lock().take();
        if let Some(spare) = spare {
            // It was killed, so its status says nothing.
            let _ = spare.end().await;
        }
        self.stopping.closed().await;
    }
}
