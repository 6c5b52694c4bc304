use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_128;

use crate::os::HostBox;

/// What a map brought, piece by piece, so that its unmap need not send back what was not written.
#[derive(Clone, Default)]
pub struct Digests(Option<Arc<Mutex<FxHashMap<u64, u128>>>>);

impl Digests {
    /// The default keeps none, and finds everything changed.
    pub fn keeping() -> Self {
        Self(Some(Arc::default()))
    }

    pub(super) fn note(&self, piece: &HostBox, packed: &[u8]) {
        if let Some(digests) = &self.0 {
            let digest = xxh3_128(packed);
            digests.lock().insert(piece.range().start, digest);
        }
    }

    pub(super) fn is_unchanged(&self, piece: &HostBox, packed: impl FnOnce() -> Bytes) -> bool {
        let noted = self.0.as_ref().and_then(|digests| digests.lock().get(&piece.range().start).copied());
        noted.is_some_and(|digest| digest == xxh3_128(&packed()))
    }
}
