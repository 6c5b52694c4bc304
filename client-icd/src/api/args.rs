//! The pointer arguments of entry points.
//!
//! Only `icd::shim` makes these, from what a C caller passed. The spec obliges that caller to pass
//! null or a valid pointer, to as many items as the call's other arguments say. The methods here
//! rely on that, and are the only place where `api` follows a pointer.

use std::ffi::{CStr, c_char, c_void};
use std::marker::PhantomData;
use std::sync::Arc;
use std::{ptr, slice};

use farcl_proto::{ClResult, Extent, Property, require};
use opencl_sys::{CL_INVALID_VALUE, cl_int};

use crate::icd::handles::{self, Object};
use crate::icd::shim::FromC;
use crate::os::HostPointer;

macro_rules! wrappers {
    ($($(#[$doc:meta])* $name:ident($inner:ty $(, $marker:ty)?);)*) => {$(
        $(#[$doc])*
        #[repr(transparent)]
        pub struct $name<T>($inner $(, $marker)?);

        impl<T> Clone for $name<T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T> Copy for $name<T> {}

        // SAFETY: it is an address, and any will do until it is followed.
        unsafe impl<T> FromC for $name<T> {}

        impl<T> $name<T> {
            pub(super) fn is_null(self) -> bool {
                self.0 as usize == 0
            }
        }
    )*};
}

wrappers! {
    /// A handle, which may be anything.
    Ref(*mut c_void, PhantomData<T>);
    /// A pointer to items that the call reads.
    In(*const T);
    /// A pointer to items that the call fills.
    Out(*mut T);
}

// SAFETY: it is an address, and any will do until it is followed.
unsafe impl FromC for HostPointer {}

pub type Text = In<c_char>;

/// A function of the program. `F` is an `unsafe extern "C" fn` type.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Function<F>(pub(super) Option<F>);

// SAFETY: a function pointer in an `Option` may be any address until it is called.
unsafe impl<F: Copy> FromC for Function<F> {}

impl<F> Function<F> {
    /// A callback that may be left out, in which case `user_data` must be too.
    pub(super) fn optional(self, user_data: usize) -> ClResult<Option<F>> {
        require(self.0.is_some() || user_data == 0, CL_INVALID_VALUE).map(|()| self.0)
    }

    pub(super) fn required(self) -> ClResult<F> {
        self.0.ok_or(CL_INVALID_VALUE)
    }
}

impl<T: Object> Ref<T> {
    pub(super) fn get(self) -> ClResult<Arc<T>> {
        handles::find(self.0 as usize)
    }

    pub(super) fn optional(self) -> ClResult<Option<Arc<T>>> {
        (!self.is_null()).then(|| self.get()).transpose()
    }
}

impl<T: Copy> In<T> {
    pub(super) const NULL: Self = Self(ptr::null());

    pub(super) fn address(self) -> usize {
        self.0 as usize
    }

    /// The pointer must not be null.
    fn item(self, index: usize) -> T {
        // SAFETY: the caller of the entry point has this item there.
        unsafe { self.0.add(index).read_unaligned() }
    }

    pub(super) fn read(self) -> Option<T> {
        (!self.is_null()).then(|| self.item(0))
    }

    /// No items if it is null.
    pub(super) fn items(self, count: u32) -> Vec<T> {
        (0..if self.is_null() { 0 } else { count as usize }).map(|index| self.item(index)).collect()
    }

    /// A list that is either null and empty, or neither.
    pub(super) fn list(self, count: u32, mismatch: cl_int) -> ClResult<Vec<T>> {
        require(self.is_null() == (count == 0), mismatch).map(|()| self.items(count))
    }

    /// The items for as long as `more` wants another, given those so far.
    pub(super) fn read_while(self, more: impl Fn(&[T]) -> bool) -> Vec<T> {
        let mut items = Vec::new();
        while !self.is_null() && more(&items) {
            items.push(self.item(items.len()));
        }
        items
    }

    /// The bytes are valid until the entry point returns.
    pub(super) fn bytes<'a>(self, length: usize) -> Option<&'a [u8]> {
        // SAFETY: the caller of the entry point has this many bytes there.
        (!self.is_null() && length <= isize::MAX as usize)
            .then(|| unsafe { slice::from_raw_parts(self.0.cast(), length) })
    }
}

impl<T: Object> In<Ref<T>> {
    pub(super) fn objects(self, count: u32) -> ClResult<Vec<Arc<T>>> {
        self.list(count, CL_INVALID_VALUE)?.into_iter().map(Ref::get).collect()
    }

    pub(super) fn some_objects(self, count: u32) -> ClResult<Vec<Arc<T>>> {
        require(count != 0, CL_INVALID_VALUE).and_then(|()| self.objects(count))
    }
}

impl Text {
    pub(super) fn text(self) -> Option<Vec<u8>> {
        // SAFETY: the caller of the entry point has a terminated string there.
        (!self.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_bytes().to_vec())
    }
}

/// A zero-terminated list of names and values.
pub struct Properties {
    pub pairs: Vec<Property>,
    /// The list as given, with its terminator. Empty for a null one.
    pub given: Vec<u64>,
}

impl In<u64> {
    /// Fails with `invalid` for a name that is repeated, or that `known` does not take.
    pub(super) fn properties(self, known: impl Fn(u64) -> bool, invalid: cl_int) -> ClResult<Properties> {
        // After an unknown name, not even the length of its value is known.
        let given = self.read_while(|words| {
            words.len() % 2 == 0 || (words[words.len() - 1] != 0 && known(words[words.len() - 1]))
        });
        let pairs: Vec<_> =
            given.as_chunks().0.iter().map(|&[name, value]| Property { name, value }).collect();
        let repeats =
            (1..pairs.len()).any(|i| pairs[..i].iter().any(|earlier| earlier.name == pairs[i].name));
        require(!repeats && given.last().is_none_or(|&last| last == 0), invalid)
            .map(|()| Properties { pairs, given })
    }

    pub(super) fn triple(self) -> ClResult<[u64; 3]> {
        self.items(3).try_into().map_err(|_| CL_INVALID_VALUE)
    }

    pub(super) fn extent(self) -> ClResult<Extent> {
        Some(Extent::new(self.triple()?)).filter(|extent| !extent.is_empty()).ok_or(CL_INVALID_VALUE)
    }
}

impl<T: Copy> Out<T> {
    pub(super) const NULL: Self = Self(ptr::null_mut());

    /// Does nothing if it is null.
    pub(super) fn set(self, value: T) {
        self.fill(&[value]);
    }

    /// Does nothing if it is null. The call's other arguments must promise room for all.
    pub(super) fn fill(self, values: &[T]) {
        if !self.is_null() {
            // SAFETY: the caller of the entry point has room there.
            unsafe { ptr::copy(values.as_ptr().cast::<u8>(), self.0.cast(), size_of_val(values)) };
        }
    }

    /// The same memory, where the call first reads what it will write through.
    pub(super) fn input<U>(self) -> In<U> {
        In(self.0.cast())
    }
}

/// Gives the answer of a `clGet*Info` call through its last three arguments.
pub(super) fn answer(value: &[u8], room: usize, out: Out<u8>, size: Out<usize>) -> ClResult<()> {
    require(out.is_null() || room >= value.len(), CL_INVALID_VALUE)?;
    out.fill(value);
    size.set(value.len());
    Ok(())
}

/// Gives a list, or as much as there is room for, and its whole length.
pub(super) fn enumerate<T: Copy>(items: &[T], room: u32, out: Out<T>, count: Out<u32>) {
    out.fill(&items[..items.len().min(room as usize)]);
    count.set(items.len() as u32);
}
