//! The calls that every kind of object has.

use farcl_proto::ClResult;

use super::args::{Out, Ref, answer};
use crate::core::Describe;
use crate::icd::handles::{self, Object};

pub fn retain<T: Object>(object: Ref<T>) -> ClResult<()> {
    handles::retain(&object.get()?);
    Ok(())
}

pub fn release<T: Object>(object: Ref<T>) -> ClResult<()> {
    handles::release(object.get()?)
}

pub fn info<T: Object + Describe>(
    object: Ref<T>,
    name: u32,
    room: usize,
    out: Out<u8>,
    size: Out<usize>,
) -> ClResult<()> {
    answer(&object.get()?.info(name)?, room, out, size)
}
