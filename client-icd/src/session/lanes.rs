//! Bulk data, striped over connections of its own. One connection keeps one core busy at each
//! end, and the command stream stays free for small calls.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicI32, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use farcl_link::compression::{Pace, compress, decompress};
use farcl_link::{Error, Pipe, SessionDialer, Spin};
use farcl_proto::geometry::Split;
use farcl_proto::{self as pb, ClResult, check, piece};
use opencl_sys::{CL_OUT_OF_HOST_MEMORY, CL_OUT_OF_RESOURCES, cl_int};
use parking_lot::{Condvar, Mutex};

use super::{Direction, LOST, Session, Transfer};
use crate::os::fork::CloseInChild;
use crate::os::{self, HostBox};

const MIN_PIECE: u64 = 128 << 10;
const MAX_PIECE: u64 = 512 << 10;
/// How many pieces a lane has under way, so that the link works while the device copies.
const WINDOW: usize = 3;

type Done = Box<dyn FnOnce(cl_int) + Send>;

/// A transfer that is under way. It ends when the last lane lets go of it.
struct Job {
    context: u64,
    device: u64,
    transfer: Transfer,
    split: Split,
    status: AtomicI32,
    done: Mutex<Option<Done>>,
}

impl Drop for Job {
    fn drop(&mut self) {
        if std::thread::panicking() {
            *self.status.get_mut() = LOST;
        }
        self.done.get_mut().take().into_iter().for_each(|done| done(*self.status.get_mut()));
    }
}

struct UnderWay {
    job: Arc<Job>,
    host: HostBox,
    /// The bytes of data that went with it.
    sent: usize,
}

#[derive(Default)]
struct Board {
    /// Each with the number of its next piece.
    jobs: VecDeque<(Arc<Job>, u64)>,
    lanes: u64,
}

pub struct Lanes {
    dialer: SessionDialer,
    board: Mutex<Board>,
    posted: Condvar,
    /// Counts the jobs, for lanes that spin.
    postings: AtomicU64,
    most: u64,
}

impl Lanes {
    pub fn new(dialer: SessionDialer) -> Self {
        // On one host, each lane has a thread at both ends, and so has the command stream.
        let most = (farcl_link::cores() / 2).saturating_sub(1).clamp(2, 8) as u64;
        Self { dialer, board: Mutex::default(), posted: Condvar::new(), postings: AtomicU64::new(0), most }
    }

    /// The next piece. An idle lane waits for one; a busy one leaves the last to the others.
    fn claim(&self, idle: bool) -> Option<(Arc<Job>, u64)> {
        let (seen, spin) = (self.postings.load(SeqCst), Spin::start());
        if idle && self.board.lock().jobs.is_empty() {
            while self.postings.load(SeqCst) == seen && spin.again() {}
        }
        let mut board = self.board.lock();
        self.posted.wait_while(&mut board, |board| idle && board.jobs.is_empty());
        let (job, next) = board.jobs.front()?;
        if !idle && *next < self.most.min(job.split.count()) {
            return None;
        }
        let (job, index) = board.jobs.pop_front()?;
        // Transfers take turns, so that a short one does not wait for a long one.
        if index + 1 < job.split.count() && job.status.load(SeqCst) == 0 {
            board.jobs.push_back((job.clone(), index + 1));
        }
        Some((job, index))
    }
}

impl Session {
    pub fn uses_shared_memory(&self) -> bool {
        self.lanes.dialer.uses_shared_memory()
    }

    /// The most bytes that a transfer puts on the command stream. A bulk transfer costs two
    /// more round trips, so the limit grows with what one of them could carry.
    pub fn inline_limit(&self) -> u64 {
        let slow_link = (500_000..u64::MAX).contains(&self.quickest_call_ns.load(SeqCst));
        if slow_link { 1 << 20 } else { 256 << 10 }
    }

    /// Starts a transfer whose turn has come. `done` runs on a lane's thread.
    pub(super) fn start_bulk(
        &'static self,
        context: u64,
        device: u64,
        transfer: Transfer,
        done: Done,
    ) -> ClResult<()> {
        let lanes = &self.lanes;
        // Without TLS and TCP to share out, fewer and larger pieces are quicker.
        let least = if self.uses_shared_memory() { 2 * MIN_PIECE } else { MIN_PIECE };
        let piece = transfer.host.bytes().div_ceil(lanes.most).next_multiple_of(4096).clamp(least, MAX_PIECE);
        let split = Split::new(transfer.extent, transfer.element, piece);
        let mut board = lanes.board.lock();
        while board.lanes < split.count().min(lanes.most) && os::spawn("lane", || self.run_lane()).is_ok() {
            board.lanes += 1;
        }
        farcl_proto::require(board.lanes > 0, CL_OUT_OF_HOST_MEMORY)?;
        let job =
            Job { context, device, transfer, split, status: AtomicI32::new(0), done: Mutex::new(Some(done)) };
        board.jobs.push_back((Arc::new(job), 0));
        drop(board);
        lanes.postings.fetch_add(1, SeqCst);
        lanes.posted.notify_all();
        Ok(())
    }

    /// Moves data now, outside any queue. The object must exist on the server.
    pub fn transfer_now(&'static self, context: u64, device: u64, transfer: Transfer) -> ClResult<()> {
        let (sender, receiver) = mpsc::channel();
        self.start_bulk(context, device, transfer, Box::new(move |status| _ = sender.send(status)))?;
        check(receiver.recv().unwrap_or(LOST))
    }

    fn run_lane(&'static self) {
        let mut under_way = VecDeque::new();
        match self.lanes.dialer.lane(self.settings.patience) {
            Ok(mut pipe) => {
                let _fork = CloseInChild::new(pipe.waiter());
                match catch_unwind(AssertUnwindSafe(|| self.carry(&mut pipe, &mut under_way))) {
                    Ok(Ok(())) => {}
                    Ok(Err(cause)) => self.lose(&cause),
                    Err(_) => self.lose(&"met a bug in farcl"),
                }
            }
            Err(cause) => self.lose(&cause),
        }
        // The pipe is gone, and with it every reference to the program's memory.
        under_way.into_iter().for_each(|piece| piece.job.status.store(LOST, SeqCst));
        while let Some((job, _)) = self.lanes.claim(true) {
            job.status.store(LOST, SeqCst);
        }
    }

    /// Returns only when the session is lost.
    fn carry(
        &self,
        pipe: &mut Pipe<pb::Piece, pb::PieceResult>,
        under_way: &mut VecDeque<UnderWay>,
    ) -> Result<(), Box<dyn std::error::Error>> {
        let (socket, mut heard) = (pipe.waiter(), Spin::start());
        // One for each direction. Only the time spent waiting for results counts.
        let (mut paces, mut waiting) = (<[Pace; 2]>::default(), Instant::now());
        while !self.is_lost() {
            // An idle lane sleeps, and the worker drops one that leaves its handshake unfinished.
            while pipe.is_open()
                && under_way.len() < WINDOW
                && let Some((job, index)) = self.lanes.claim(under_way.is_empty())
            {
                let pace = &paces[job.transfer.direction as usize];
                let link_cost = if self.uses_shared_memory() { 0.0 } else { pace.nanoseconds_per_byte() };
                if let Some((piece, host)) = job.piece(index, link_cost) {
                    let sent =
                        if let Some(piece::Kind::Write(write)) = &piece.kind { write.data.len() } else { 0 };
                    under_way.push_back(UnderWay { job, host, sent });
                    pipe.send(piece, sent);
                }
                (heard, waiting) = (Spin::start(), Instant::now());
            }
            if let Some(result) = pipe.receive()? {
                // An early answer would end the transfer while the pipe still points into its memory.
                let answered = (pipe.queued() < under_way.len()).then(|| under_way.pop_front()).flatten();
                let UnderWay { job, host, sent } =
                    answered.ok_or("answered a piece that it had not been sent")?;
                paces[job.transfer.direction as usize].note(sent + result.data.len(), waiting.elapsed());
                job.settle(&host, result);
                waiting = Instant::now();
            } else if pipe.pump() || (!heard.again() && socket.wait(None, Some(Duration::from_millis(200)))) {
                heard = Spin::start();
            } else if heard.elapsed() > 10 * self.settings.patience {
                // The command stream notices a dead server; this is for a path that drops one connection.
                return Err(Error::Silent.into());
            }
        }
        Ok(())
    }
}

impl Job {
    /// None for a piece of an unmap that the program has not changed.
    fn piece(&self, index: u64, link_cost: f32) -> Option<(pb::Piece, HostBox)> {
        let (origin, extent) = self.split.part(index);
        let host = self.transfer.host.part(origin, extent, self.transfer.element);
        let (place, extent) = (Some(self.transfer.place.moved(origin)), Some(extent));
        let (kind, compressed) = match self.transfer.direction {
            Direction::Down => (piece::Kind::Read(pb::Read { from: place, extent }), false),
            Direction::Up => {
                let data = Some(host.lend())
                    .filter(|data| !self.transfer.digests.is_unchanged(&host, || data.clone()))?;
                let packed = compress(&data, link_cost);
                let compressed = packed.is_some();
                (
                    piece::Kind::Write(pb::Write { to: place, extent, data: packed.unwrap_or(data) }),
                    compressed,
                )
            }
        };
        Some((
            pb::Piece { context: self.context, device: self.device, kind: Some(kind), compressed, link_cost },
            host,
        ))
    }

    fn settle(&self, host: &HostBox, result: pb::PieceResult) {
        if result.status != 0 {
            self.status.store(result.status.min(-1), SeqCst);
        } else if self.transfer.direction == Direction::Down {
            let data = if result.compressed {
                decompress(&result.data, host.bytes() as usize)
            } else {
                Some(result.data)
            };
            match data {
                Some(data) if host.scatter(&data) => self.transfer.digests.note(host, &data),
                _ => self.status.store(CL_OUT_OF_RESOURCES, SeqCst),
            }
        }
    }
}
