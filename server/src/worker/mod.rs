//! The process that executes one session. It owns the session's sockets and the driver.
//!
//! The main thread listens to the gateway and keeps the session's pulse. One thread at a time
//! is the [`dispatcher`], and each lane for bulk data has a thread of its own.

mod catalog;
mod context;
mod dispatcher;
mod echo;
mod enqueue;
mod kernel;
mod lane;
mod memory;
mod objects;
mod output;
mod program;
mod query;
mod relay;
mod tracker;

use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::Context as _;
use farcl_link::{Accepted, Bell, Pipe, Waiter};
use farcl_proto as pb;
use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec};
use rustls::pki_types::PrivatePkcs8KeyDer;

use crate::control::{self, Assignment, News};
use crate::driver;
use objects::Shared;
use output::Output;
use relay::Mailbox;

/// How long a client has to make its first call, on any connection.
const ATTACH_TIME: Duration = Duration::from_secs(20);
const HEARTBEAT: Duration = Duration::from_millis(500);
/// How long a client's host may take no data before its session ends.
const CLIENT_SILENCE: Duration = Duration::from_secs(120);
const MAX_CONNECTIONS: usize = 64;

static LAUNCHES: AtomicU64 = AtomicU64::new(0);
static ROUND_TRIPS: AtomicU64 = AtomicU64::new(0);

type CommandPipe = Arc<Mutex<Pipe<pb::Reports, pb::Batch>>>;

struct Worker {
    gateway: UnixStream,
    shared: Arc<Shared>,
    output: Mutex<Option<Output>>,
    commands: OnceLock<(CommandPipe, Waiter)>,
    /// Tells the main thread that `commands` is set.
    attached: Bell,
    mailbox: Arc<Mailbox>,
    folder: PathBuf,
}

/// Serves one session, with `folder` for its files, and exits.
pub fn run(folder: &Path) -> anyhow::Result<()> {
    let gateway = UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdin(std::fs::File::open("/dev/null")?)?;
    let output = Output::capture().context("cannot capture what kernels print")?;
    // A session that has lost a thread cannot go on, and its client must not wait for it.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        driver::exit_now(101);
    }));

    let ((shared, catalog), folder) = (catalog::discover(), std::path::absolute(folder)?);
    std::env::set_current_dir(&folder).with_context(|| format!("cannot enter {}", folder.display()))?;
    control::send_news(&gateway, &News { catalog: Some(catalog), ..News::default() })?;
    let worker = Arc::new(Worker {
        gateway,
        shared: Arc::new(shared),
        output: Mutex::new(Some(output)),
        commands: OnceLock::new(),
        attached: Bell::new()?,
        mailbox: Arc::new(Mailbox::new()?),
        folder,
    });
    if let Ok((control::Order { assignment: Some(assignment) }, _)) = control::receive_order(&worker.gateway)
    {
        worker.attend(assignment)?;
    }
    worker.exit()
}

impl Worker {
    /// Returns when the gateway or the client has gone.
    fn attend(self: &Arc<Self>, assignment: Assignment) -> anyhow::Result<()> {
        let Assignment { ticket, certificate, key } = assignment;
        let tls = (!certificate.is_empty())
            .then(|| farcl_link::tls::server(vec![certificate.into()], PrivatePkcs8KeyDer::from(key).into()))
            .transpose()?;
        let (assigned, connections) = (Instant::now(), Arc::new(()));
        loop {
            let client = match self.commands.get() {
                Some((_, socket)) => PollFd::new(socket, PollFlags::RDHUP),
                None => PollFd::new(&self.attached, PollFlags::IN),
            };
            let mut fds = [PollFd::new(&self.gateway, PollFlags::IN), client];
            let timeout = Timespec::try_from(HEARTBEAT)?;
            rustix::io::retry_on_intr(|| rustix::event::poll(&mut fds, Some(&timeout)))?;
            if fds[1].revents().intersects(PollFlags::RDHUP | PollFlags::HUP | PollFlags::ERR) {
                return Ok(());
            }
            if !fds[0].revents().is_empty() {
                let Ok((_, Some(socket))) = control::receive_order(&self.gateway) else { return Ok(()) };
                if Arc::strong_count(&connections) <= MAX_CONNECTIONS {
                    let (worker, tls, ticket, counted) =
                        (self.clone(), tls.clone(), ticket.clone(), connections.clone());
                    spawn("connection", move || {
                        worker.serve(socket, tls, ticket);
                        // A client that leaves during its first handshake will not be back.
                        if worker.commands.get().is_none() && Arc::strong_count(&counted) == 2 {
                            worker.exit();
                        }
                    });
                }
            }
            match self.commands.get() {
                None if assigned.elapsed() > ATTACH_TIME => return Ok(()),
                None => {}
                // This does not depend on the dispatcher, which a driver may hold up for long.
                Some((pipe, _)) => {
                    let mut pipe = pipe.lock();
                    pipe.write_more();
                    if pipe.backlog() == 0 {
                        pipe.send(pb::Reports::default(), 1);
                    }
                    // Writing may have taken in what the dispatcher sleeps for.
                    self.mailbox.bell.ring();
                }
            }
        }
    }

    fn serve(self: &Arc<Self>, socket: OwnedFd, tls: Option<Arc<rustls::ServerConfig>>, ticket: String) {
        match farcl_link::accept(socket, tls, ticket, Instant::now() + ATTACH_TIME) {
            Some(Accepted::Lane(pipe)) => lane::serve(pipe, &self.shared),
            Some(Accepted::Raw(link)) => echo::serve(link),
            Some(Accepted::Commands(pipe)) => {
                // A session has one command stream.
                let Some(output) = self.output.lock().take() else { return };
                let waiter = pipe.waiter();
                // Unanswered heartbeats keep TCP's keep-alive from running. It fails on a Unix socket.
                let _ =
                    rustix::net::sockopt::set_tcp_user_timeout(&waiter, CLIENT_SILENCE.as_millis() as u32);
                let (pipe, _) = self.commands.get_or_init(|| (Arc::new(Mutex::new(pipe)), waiter));
                self.attached.ring();
                relay::start(self.clone(), pipe.clone(), output);
            }
            None => {}
        }
    }

    fn exit(&self) -> ! {
        // The gateway, which would remove the folder, may be gone.
        let _ = std::fs::remove_dir_all(&self.folder);
        let _ = control::send_news(
            &self.gateway,
            &News {
                catalog: None,
                launches: LAUNCHES.load(Ordering::Relaxed),
                round_trips: ROUND_TRIPS.load(Ordering::Relaxed),
            },
        );
        driver::exit_now(0)
    }
}

/// Starts a thread that may call the driver, whose compiler and CPU kernels need a deep stack.
fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> std::thread::Thread {
    let builder = std::thread::Builder::new().name(name.to_owned()).stack_size(16 << 20);
    builder.spawn(work).expect("the worker cannot start a thread").thread().clone()
}
