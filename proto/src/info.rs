//! Reading and writing the answers of `clGet*Info` queries.

use bytes::Bytes;
use opencl_sys::CL_INVALID_VALUE;

use crate::{ClResult, Info, InfoTable, check};

/// The queries of cl_khr_spirv_queries whose answers are pointers to strings. They travel as the
/// strings themselves, each with its terminator.
pub const STRING_LISTS: [u32; 2] = [0x12B9, 0x12BA];

impl Info {
    pub fn result(&self) -> ClResult<&Bytes> {
        check(self.status).map(|()| &self.value)
    }
}

impl From<ClResult<Vec<u8>>> for Info {
    fn from(result: ClResult<Vec<u8>>) -> Self {
        Self { status: crate::status_of(&result), value: result.unwrap_or_default().into() }
    }
}

impl InfoTable {
    pub fn get(&self, name: u32) -> ClResult<&Bytes> {
        self.entries.get(&name).ok_or(CL_INVALID_VALUE)?.result()
    }

    /// An answer of four or eight bytes, or 0 if there is none.
    pub fn number(&self, name: u32) -> u64 {
        self.get(name).map_or(0, |value| number(value))
    }

    /// An answer that is a list of sizes, or an empty list.
    pub fn sizes(&self, name: u32) -> Vec<u64> {
        self.get(name).map_or(Vec::new(), |value| value.chunks_exact(8).map(number).collect())
    }

    /// An answer that is a string, or an empty string.
    pub fn text(&self, name: u32) -> String {
        self.get(name).map_or(String::new(), |value| text(value))
    }

    pub fn set(&mut self, name: u32, value: impl Into<Bytes>) {
        self.entries.insert(name, Info { status: 0, value: value.into() });
    }

    pub fn set_text(&mut self, name: u32, text: &str) {
        self.set(name, [text.as_bytes(), b"\0"].concat());
    }
}

/// A number of four or eight bytes, or else 0.
pub fn number(value: &[u8]) -> u64 {
    match (<[u8; 4]>::try_from(value), <[u8; 8]>::try_from(value)) {
        (Ok(narrow), _) => u32::from_ne_bytes(narrow).into(),
        (_, Ok(wide)) => u64::from_ne_bytes(wide),
        _ => 0,
    }
}

/// A string, up to its terminator.
pub fn text(value: &[u8]) -> String {
    String::from_utf8_lossy(value.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}
