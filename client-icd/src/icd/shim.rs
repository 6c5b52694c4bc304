//! Turns the functions of `api` into C entry points.
//!
//! Each argument is taken as the wrapper that the function names (see `api::args`), the result
//! becomes an OpenCL status, and neither a panic nor a forked child gets further than here. The
//! compiler checks the number and the sizes of the arguments against the C type.

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{mem, ptr};

use farcl_proto::{ClResult, status_of};
use opencl_sys::{CL_INVALID_OPERATION, CL_OUT_OF_HOST_MEMORY, cl_int};

use crate::os::fork;

pub type Raw = *mut c_void;

/// A type that any C value of its size may be taken as.
///
/// # Safety
/// Every bit pattern must be valid for it.
pub unsafe trait FromC: Copy {}

// SAFETY: numbers have no invalid values.
unsafe impl FromC for u32 {}
// SAFETY: as above.
unsafe impl FromC for i32 {}
// SAFETY: as above.
unsafe impl FromC for u64 {}
// SAFETY: as above.
unsafe impl FromC for usize {}

fn convert<C, Rust: FromC>(value: C) -> Rust {
    const { assert!(size_of::<C>() == size_of::<Rust>()) };
    // SAFETY: the sizes are equal, and `FromC` allows any bits.
    unsafe { mem::transmute_copy(&value) }
}

/// A function, from nothing but its type.
fn conjure<F: Copy>() -> F {
    const { assert!(size_of::<F>() == 0) };
    // SAFETY: it has no bytes, and `plain` or `creating` was given a value of it.
    unsafe { mem::zeroed() }
}

fn guard<T>(call: impl FnOnce() -> ClResult<T>) -> ClResult<T> {
    if fork::in_child() {
        return Err(CL_INVALID_OPERATION);
    }
    catch_unwind(AssertUnwindSafe(call)).unwrap_or(Err(CL_OUT_OF_HOST_MEMORY))
}

/// What a C function returns for a result.
pub trait Returned<T> {
    fn from(result: ClResult<T>) -> Self;
}

impl Returned<()> for cl_int {
    fn from(result: ClResult<()>) -> Self {
        status_of(&result)
    }
}

impl Returned<Raw> for Raw {
    fn from(result: ClResult<Raw>) -> Self {
        result.unwrap_or(ptr::null_mut())
    }
}

impl Returned<()> for () {
    fn from(_: ClResult<()>) {}
}

/// A new object, and the status that goes with it: a failed link has both.
pub trait Created {
    fn split(self) -> (Raw, cl_int);
}

impl Created for Raw {
    fn split(self) -> (Raw, cl_int) {
        (self, 0)
    }
}

impl Created for (Raw, cl_int) {
    fn split(self) -> (Raw, cl_int) {
        self
    }
}

pub trait Plain<F, Signature> {
    const ENTRY: Self;
}

pub trait Creating<F, Signature> {
    const ENTRY: Self;
}

pub trait Refusing<const CREATES: bool> {
    const ENTRY: Self;
}

/// For extensions' functions, which have no slot in the dispatch table to give them a C type.
pub trait Addressed<Signature> {
    /// The address of its entry point, which takes `errcode_ret` last if it makes an object.
    fn address(self) -> Raw;
}

/// The entry point of a function that has no `errcode_ret`.
pub fn plain<F, Signature, C: Plain<F, Signature>>(_: F) -> C {
    C::ENTRY
}

/// The entry point of a function whose last argument is `errcode_ret`.
pub fn creating<F, Signature, C: Creating<F, Signature>>(_: F) -> C {
    C::ENTRY
}

/// An entry point that fails with `CL_INVALID_OPERATION`.
pub fn refusing<const CREATES: bool, C: Refusing<CREATES>>() -> C {
    C::ENTRY
}

/// # Safety
/// `errcode` is null or points to a `cl_int`.
unsafe fn report((object, status): (Raw, cl_int), errcode: *mut cl_int) -> Raw {
    if !errcode.is_null() {
        // SAFETY: the caller vouches for it.
        unsafe { errcode.write_unaligned(status) };
    }
    object
}

macro_rules! arities {
    ($($value:ident: $C:ident => $Rust:ident),*) => {
        impl<F, T, R, $($C, $Rust: FromC),*> Plain<F, (T, $($Rust,)*)> for unsafe extern "C" fn($($C),*) -> R
        where
            F: Fn($($Rust),*) -> ClResult<T> + Copy,
            R: Returned<T>,
        {
            const ENTRY: Self = {
                unsafe extern "C" fn entry<F, T, R, $($C, $Rust: FromC),*>($($value: $C),*) -> R
                where
                    F: Fn($($Rust),*) -> ClResult<T> + Copy,
                    R: Returned<T>,
                {
                    R::from(guard(|| conjure::<F>()($(convert($value)),*)))
                }
                entry::<F, T, R, $($C, $Rust),*>
            };
        }

        impl<F, T, $($C, $Rust: FromC),*> Creating<F, (T, $($Rust,)*)> for unsafe extern "C" fn($($C,)* *mut cl_int) -> Raw
        where
            F: Fn($($Rust),*) -> ClResult<T> + Copy,
            T: Created,
        {
            const ENTRY: Self = {
                unsafe extern "C" fn entry<F, T, $($C, $Rust: FromC),*>($($value: $C,)* errcode: *mut cl_int) -> Raw
                where
                    F: Fn($($Rust),*) -> ClResult<T> + Copy,
                    T: Created,
                {
                    let result = guard(|| conjure::<F>()($(convert($value)),*));
                    // SAFETY: the spec makes `errcode_ret` null or valid.
                    unsafe { report(result.map_or_else(|status| (ptr::null_mut(), status), T::split), errcode) }
                }
                entry::<F, T, $($C, $Rust),*>
            };
        }

        impl<F: Fn($($Rust),*) -> ClResult<()> + Copy, $($Rust: FromC),*> Addressed<((), $($Rust,)*)> for F {
            fn address(self) -> Raw {
                plain::<_, _, unsafe extern "C" fn($($Rust),*) -> cl_int>(self) as Raw
            }
        }

        impl<F: Fn($($Rust),*) -> ClResult<Raw> + Copy, $($Rust: FromC),*> Addressed<(Raw, $($Rust,)*)> for F {
            fn address(self) -> Raw {
                creating::<_, _, unsafe extern "C" fn($($Rust,)* *mut cl_int) -> Raw>(self) as Raw
            }
        }

        impl<$($C),*> Refusing<false> for unsafe extern "C" fn($($C),*) -> cl_int {
            const ENTRY: Self = {
                unsafe extern "C" fn entry<$($C),*>($(_: $C),*) -> cl_int {
                    CL_INVALID_OPERATION
                }
                entry::<$($C),*>
            };
        }

        impl<$($C),*> Refusing<true> for unsafe extern "C" fn($($C,)* *mut cl_int) -> Raw {
            const ENTRY: Self = {
                unsafe extern "C" fn entry<$($C),*>($(_: $C,)* errcode: *mut cl_int) -> Raw {
                    // SAFETY: the spec makes `errcode_ret` null or valid.
                    unsafe { report((ptr::null_mut(), CL_INVALID_OPERATION), errcode) }
                }
                entry::<$($C),*>
            };
        }

        arities!(@fewer $($value: $C => $Rust),*);
    };
    (@fewer) => {};
    (@fewer $value:ident: $C:ident => $Rust:ident $(, $values:ident: $Cs:ident => $Rusts:ident)*) => {
        arities!($($values: $Cs => $Rusts),*);
    };
}

arities!(
    a: C1 => R1, b: C2 => R2, c: C3 => R3, d: C4 => R4, e: C5 => R5, f: C6 => R6, g: C7 => R7, h: C8 => R8,
    i: C9 => R9, j: C10 => R10, k: C11 => R11, l: C12 => R12, m: C13 => R13, n: C14 => R14, o: C15 => R15,
    p: C16 => R16
);
