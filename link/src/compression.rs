//! LZ4 for bulk data, used only where it is quicker than sending the bytes that it saves.

use std::time::{Duration, Instant};

use farcl_proto::MAX_PAYLOAD;
use prost::bytes::Bytes;

/// A sample this large tells how well, and how fast, the data compresses.
const SAMPLE: usize = 8 << 10;

/// How long a link takes for its bytes, as seen by a thread that waits for it.
#[derive(Default)]
pub struct Pace {
    nanoseconds: f64,
    bytes: f64,
}

impl Pace {
    /// Notes that `bytes` crossed the link in `time`. Older notes fade.
    pub fn note(&mut self, bytes: usize, time: Duration) {
        self.nanoseconds = self.nanoseconds * 0.9 + time.as_nanos() as f64;
        self.bytes = self.bytes * 0.9 + bytes as f64;
    }

    /// 0 until something has crossed.
    pub fn nanoseconds_per_byte(&self) -> f32 {
        (self.nanoseconds / self.bytes.max(1.0)) as f32
    }
}

/// The data compressed, if that pays on a link that takes `link_cost` nanoseconds for a byte.
pub fn compress(data: &[u8], link_cost: f32) -> Option<Bytes> {
    let sample = data.get(data.len() / 2..)?.get(..SAMPLE).filter(|_| link_cost > 0.0)?;
    let started = Instant::now();
    let saved = SAMPLE.checked_sub(lz4_flex::compress(sample).len()).filter(|&saved| saved > SAMPLE / 8)?;
    // Decompressing takes about half as long again.
    let pays = started.elapsed().as_nanos() as f32 * 1.5 < saved as f32 * link_cost;
    pays.then(|| lz4_flex::compress(data)).filter(|packed| packed.len() < data.len()).map(Bytes::from)
}

/// None unless the result has exactly `size` bytes.
pub fn decompress(packed: &[u8], size: usize) -> Option<Bytes> {
    let data = (size <= MAX_PAYLOAD).then(|| lz4_flex::decompress(packed, size).ok()).flatten()?;
    (data.len() == size).then(|| data.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_data_that_shrinks_is_compressed_and_only_on_a_link_that_costs() {
        let sparse = vec![0; 1 << 16];
        let mut state = 1u64;
        let noise = Vec::from_iter((0..1 << 16).map(|_| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
            (state >> 56) as u8
        }));
        assert_eq!(compress(&sparse, 0.0), None);
        assert_eq!(compress(&noise, f32::MAX), None);
        let packed = compress(&sparse, f32::MAX).unwrap();
        assert_eq!(decompress(&packed, sparse.len()).unwrap(), sparse);
        assert_eq!(decompress(&packed, sparse.len() - 1), None);
        assert_eq!(decompress(&packed, sparse.len() + 1), None);
    }
}
