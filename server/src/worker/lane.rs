//! A connection for bulk data. The client sends a piece only when its transfer's turn has come,
//! so each is simply copied, on a side queue, while other lanes copy theirs.

use std::sync::Arc;

use bytes::Bytes;
use farcl_link::compression::{compress, decompress};
use farcl_link::{Pipe, Spin};
use farcl_proto::piece::Kind;
use farcl_proto::{self as pb, ClResult, MAX_PAYLOAD, check, status_of};
use opencl_sys::CL_INVALID_VALUE;

use super::objects::{ContextEntry, Shared};
use crate::driver::{Order, Queue};

pub fn serve(mut pipe: Pipe<pb::PieceResult, pb::Piece>, shared: &Shared) {
    let (socket, mut spin) = (pipe.waiter(), Spin::start());
    loop {
        // A client that does not read its results gets no more of them.
        while pipe.backlog() > 0 && socket.wait_to_write() {
            pipe.write_more();
        }
        if pipe.backlog() > MAX_PAYLOAD {
            return;
        }
        match pipe.receive() {
            Ok(Some(piece)) => {
                let mut borrowed = None;
                let link_cost = piece.link_cost;
                let result = copy(piece, shared, &mut borrowed);
                let (status, data) = (status_of(&result), result.unwrap_or_default());
                let packed = compress(&data, link_cost);
                let result =
                    pb::PieceResult { status, compressed: packed.is_some(), data: packed.unwrap_or(data) };
                let weight = 1 + result.data.len();
                pipe.send(result, weight);
                borrowed.into_iter().for_each(|(entry, queue)| entry.side_queues.lock().push(queue));
                spin = Spin::start();
            }
            Ok(None) if pipe.pump() => spin = Spin::start(),
            Ok(None) if spin.again() || pipe.has_message() => {}
            Ok(None) => _ = socket.wait(None, None),
            Err(_) => return,
        }
    }
}

/// The queue, and its pinned memory, go back to the context only when the result has been sent.
fn copy(
    piece: pb::Piece,
    shared: &Shared,
    borrowed: &mut Option<(Arc<ContextEntry>, Queue)>,
) -> ClResult<Bytes> {
    let (entry, device) = (shared.contexts.read().share(piece.context)?, shared.device(piece.device)?);
    let idle = entry.side_queues.lock().extract_if(.., |queue| queue.device.is(&device)).next();
    let queue = idle.map_or_else(|| Queue::new(entry.context.clone(), device, &[]), Ok)?;
    let (_, queue) = borrowed.insert((entry, queue));
    // Only its event tells that a command failed after the driver took it.
    let order = Order { waits: Vec::new(), wants_event: true };
    let (event, staged) = match piece.kind.ok_or(CL_INVALID_VALUE)? {
        Kind::Write(write) => {
            let area = shared.area(write.to, write.extent)?;
            let data = if piece.compressed { decompress(&write.data, area.bytes) } else { Some(write.data) };
            queue.start_write(&area, data.ok_or(CL_INVALID_VALUE)?, &order)
        }
        Kind::Read(read) => queue.start_read(&shared.area(read.from, read.extent)?, &order),
    }?;
    queue.finish()?;
    let data = staged.finish();
    check(event.map_or(0, |event| event.status().min(0))).map(|()| data)
}
