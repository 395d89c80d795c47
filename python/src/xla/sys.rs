//! The part of XLA's foreign function interface that the handler uses, from `xla/ffi/api/c_api.h`
//! at version 0.3. A struct here may end before XLA's does, since new members go at the end.

use std::ffi::{c_char, c_int, c_void};
use std::ptr;

pub(super) const VERSION: [c_int; 2] = [0, 3];

pub(super) const METADATA_EXTENSION: c_int = 1;
pub(super) const INVALID_ARGUMENT: c_int = 3;

/// The kinds of attribute.
pub(super) const ARRAY: c_int = 1;
pub(super) const STRING: c_int = 4;

/// The types of element.
pub(super) const PRED: c_int = 1;
pub(super) const S32: c_int = 4;
pub(super) const F32: c_int = 11;
pub(super) const F64: c_int = 12;
pub(super) const C64: c_int = 15;
pub(super) const C128: c_int = 18;

/// How most structs begin.
#[repr(C)]
pub(super) struct Header {
    size: usize,
    pub(super) extension: *const Extension,
}

impl Header {
    pub(super) const fn of<T>() -> Self {
        Self { size: size_of::<T>(), extension: ptr::null() }
    }
}

#[repr(C)]
pub(super) struct Extension {
    size: usize,
    pub(super) kind: c_int,
    next: *const Extension,
    /// Only a [`METADATA_EXTENSION`] has this.
    pub(super) metadata: *mut Metadata,
}

#[repr(C)]
pub(super) struct Metadata {
    size: usize,
    pub(super) version: Version,
    pub(super) traits: u32,
}

#[repr(C)]
pub(super) struct Version {
    pub(super) header: Header,
    pub(super) numbers: [c_int; 2],
}

#[repr(C)]
pub(crate) struct CallFrame {
    pub(super) header: Header,
    pub(super) api: *const Api,
    pub(super) context: *mut c_void,
    stage: c_int,
    pub(super) arguments: Buffers,
    pub(super) results: Buffers,
    pub(super) attributes: Attributes,
}

#[repr(C)]
pub(super) struct Buffers {
    header: Header,
    pub(super) len: usize,
    kinds: *const c_int,
    pub(super) items: *const *const Buffer,
}

#[repr(C)]
pub(super) struct Buffer {
    header: Header,
    pub(super) dtype: c_int,
    pub(super) data: *mut c_void,
    pub(super) rank: usize,
    pub(super) shape: *const usize,
}

/// They are sorted by name.
#[repr(C)]
pub(super) struct Attributes {
    header: Header,
    pub(super) len: usize,
    pub(super) kinds: *const c_int,
    names: *const *const Bytes,
    pub(super) items: *const *const c_void,
}

#[repr(C)]
pub(super) struct Bytes {
    pub(super) data: *const u8,
    pub(super) len: usize,
}

#[repr(C)]
pub(super) struct Numbers {
    pub(super) dtype: c_int,
    pub(super) len: usize,
    pub(super) data: *const f64,
}

/// An `XLA_FFI_Error`, or null for success.
pub(crate) type Outcome = *mut c_void;

#[repr(C)]
pub(super) struct Api {
    header: Header,
    version: Version,
    internal: *const c_void,
    pub(super) create_error: unsafe extern "C" fn(*mut NewError) -> Outcome,
    before_stream: [*const c_void; 3],
    pub(super) get_stream: unsafe extern "C" fn(*mut Query<usize>) -> Outcome,
    before_ordinal: [*const c_void; 12],
    pub(super) get_ordinal: unsafe extern "C" fn(*mut Query<i32>) -> Outcome,
}

#[repr(C)]
pub(super) struct NewError {
    pub(super) header: Header,
    pub(super) message: *const c_char,
    pub(super) code: c_int,
}

/// The argument of a function that reads something from a call's context.
#[repr(C)]
pub(super) struct Query<T> {
    pub(super) header: Header,
    pub(super) context: *mut c_void,
    pub(super) answer: T,
}
