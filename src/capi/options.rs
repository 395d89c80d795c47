//! `lanesolve_options`, a struct that can grow without breaking the programs that use it.
//!
//! A new member goes at the end, leaves no padding, and means "as before" when it is zero.

use std::ptr::NonNull;
use std::{ptr, slice};

use lanesolve_ops::{Dims, Extent, Flags, Method, Op};

use super::failure::{Failure, Outcome};
use super::view::RawView;
use crate::call::check_limits;

/// The options of one call. Set `size`, and zero whatever you do not need:
///
/// ```text
/// lanesolve_options options = {.size = sizeof options, .check_pivots = 1};
/// ```
///
/// A mask is 1 x 1, contiguous and of `LANESOLVE_I32`, like the statuses. An inactive system is
/// neither read nor written, so its results and its status keep their values.
///
/// Later releases may add members at the end. `size` tells the library which ones your program
/// knows, and a library refuses a member that it does not know unless that is zero.
#[doc(alias = "lanesolve_options")]
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C)]
pub(super) struct RawOptions {
    /// `sizeof(lanesolve_options)`
    size: usize,
    /// if not 0, a pivot that is only rounding noise gives status n + 1
    check_pivots: i32,
    /// if not 0, pivots are chosen as if all rows had the same size
    equilibrate: i32,
    /// if not null, only the systems with an entry other than 0 are active
    mask: *const RawView,
    /// if not 0, a Hermitian matrix or its factor is in the upper triangle
    upper: i32,
    /// if not 0, `lanesolve_prepare` is for matrices with so many rows, and n columns
    rows: i32,
    /// if not 0, singular values up to this times the largest count as zero
    tolerance: f64,
    /// the diagonals of a band that are below its main one
    lower: i32,
    /// if not 0, the polar factor of a real, square matrix has determinant 1
    proper: i32,
}

/// The size of the struct when it was introduced.
const LEAST_BYTES: usize = 16;

/// A size above this was never set, and is not trusted as a length to read.
const MOST_BYTES: usize = 4096;

impl RawOptions {
    /// Copies the caller's options. Members that its program does not know are zero.
    ///
    /// # Safety
    /// `given` must point to a `size`, and to that many readable bytes.
    pub(super) unsafe fn read(given: Option<NonNull<Self>>) -> Outcome<Self> {
        let mut options = Self::default();
        let Some(given) = given else { return Ok(options) };
        // SAFETY: passed on from the caller.
        let size = unsafe { given.cast::<usize>().read_unaligned() };
        if !(LEAST_BYTES..=MOST_BYTES).contains(&size) {
            let why = format!("its size is {size}, but must be sizeof(lanesolve_options)");
            return Err(Failure::about("options", why));
        }
        // SAFETY: as above.
        let bytes = unsafe { slice::from_raw_parts(given.cast::<u8>().as_ptr(), size) };
        // Half a pointer is no member.
        let whole = size - size % align_of::<Self>();
        let (known, newer) = bytes.split_at(whole.min(size_of::<Self>()));
        if newer.iter().any(|&byte| byte != 0) {
            return Err(Failure::about("options", "it sets a member that needs a newer library"));
        }
        // SAFETY: the bytes fit, and any bytes are valid members.
        unsafe { ptr::copy_nonoverlapping(known.as_ptr(), (&raw mut options).cast(), known.len()) };
        if options.lower < 0 {
            let why = format!("its lower is {}, but must not be negative", options.lower);
            return Err(Failure::about("options", why));
        }
        Ok(options)
    }

    /// Safety: the mask must be null, or point to a view that outlives the options.
    pub(super) unsafe fn mask(&self) -> Option<&RawView> {
        // SAFETY: passed on from the caller.
        unsafe { self.mask.as_ref() }
    }

    pub(super) fn lower(&self) -> usize {
        self.lower as usize
    }

    pub(super) fn tolerance(&self) -> f64 {
        self.tolerance
    }

    /// The size of the matrices with `n` columns that are prepared for.
    pub(super) fn size(&self, op: Op, n: usize) -> Outcome<Dims> {
        let refusal = |_| {
            Failure::about(
                "options",
                format_args!("its rows are {}, but must not be negative", self.rows),
            )
        };
        let m = if self.rows == 0 { n } else { self.rows.try_into().map_err(refusal)? };
        let size = match op.operands()[0].extents[1] {
            Extent::Fixed(columns) => op.size([n, columns], 0),
            _ if op.limits().is_band() => op.size([m, n], self.lower()),
            _ => Dims { m, ..Dims::square(n, 0) },
        };
        if op.method() != Method::Lu {
            check_limits(op, size)?;
        }
        Ok(size)
    }

    /// The flags that it asks for, of those that apply to `op`.
    #[inline]
    pub(super) fn flags(&self, op: Op) -> Flags {
        let mut flags = Flags::empty();
        flags.set(Flags::CHECK_PIVOTS, self.check_pivots != 0);
        flags.set(Flags::EQUILIBRATE, self.equilibrate != 0);
        flags.set(Flags::UPPER, self.upper != 0);
        flags.set(Flags::PROPER, self.proper != 0);
        flags & op.flags()
    }
}
