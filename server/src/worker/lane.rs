//! A connection for bulk data. The client sends a piece only when its transfer's turn has come,
//! so each is simply copied, on a side queue, while other lanes copy theirs.

use bytes::Bytes;
use farcl_link::Pipe;
use farcl_proto::piece::Kind;
use farcl_proto::{self as pb, ClResult, MAX_PAYLOAD, require, status_of};
use opencl_sys::CL_INVALID_VALUE;

use super::objects::Shared;
use crate::driver::Queue;

pub fn serve(mut pipe: Pipe<pb::PieceResult, pb::Piece>, shared: &Shared) {
    let socket = pipe.waiter();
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
                let result = copy(piece, shared);
                let result = pb::PieceResult { status: status_of(&result), data: result.unwrap_or_default() };
                let weight = 1 + result.data.len();
                pipe.send(result, weight);
            }
            Ok(None) if pipe.pump() => {}
            Ok(None) => _ = socket.wait(None, None),
            Err(_) => return,
        }
    }
}

fn copy(piece: pb::Piece, shared: &Shared) -> ClResult<Bytes> {
    let (entry, device) = (shared.contexts.read().share(piece.context)?, shared.device(piece.device)?);
    let idle = entry.side_queues.lock().extract_if(.., |queue| queue.device.is(&device)).next();
    let queue = idle.map_or_else(|| Queue::new(entry.context.clone(), device, &[]), Ok)?;
    let data = match piece.kind.ok_or(CL_INVALID_VALUE)? {
        Kind::Write(write) => {
            queue.write_now(&shared.area(write.to, write.extent)?, &write.data).map(|()| Bytes::new())
        }
        Kind::Read(read) => {
            let area = shared.area(read.from, read.extent)?;
            require(area.bytes <= MAX_PAYLOAD, CL_INVALID_VALUE)?;
            let mut data = vec![0; area.bytes];
            queue.read_now(&area, &mut data).map(|()| data.into())
        }
    };
    entry.side_queues.lock().push(queue);
    data
}
