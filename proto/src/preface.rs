//! The first bytes of a session connection: all that the gateway reads of it.

pub type SessionId = [u8; 16];

/// Its first byte starts neither a TLS record nor an HTTP/2 connection.
pub const MAGIC: [u8; 8] = *b"\xfafarcl\x00\x01";

pub const LENGTH: usize = MAGIC.len() + size_of::<SessionId>();

pub fn encode(session: &SessionId) -> Vec<u8> {
    [&MAGIC[..], session].concat()
}

pub fn decode(preface: &[u8]) -> Option<SessionId> {
    preface.strip_prefix(&MAGIC)?.try_into().ok()
}
