//! `lanesolve_view`, and the checks that turn it into a view. C gives no lengths, so these stop at
//! what can be known: types, null and misaligned pointers, and overflow.

use std::ffi::c_void;
use std::ops::Range;

use lanesolve_ops::Scalar;
use lanesolve_runtime::abi::internals::ScalarKind;
use lanesolve_runtime::{Device, Span};

use self::element::{C32, C64, F32, F64, I32};
use self::memory::{DEVICE_MEMORY, HOST_MEMORY};
use super::failure::{Failure, Outcome};
use super::overlap::Footprint;
use crate::Error;
use crate::layout::{Geometry, tile_shift};
use crate::operand::{Memory, Word, words};
use crate::view::AnyView;

/// The type of a view's elements. C32 and C64 are complex: a pair of F32 or of F64, real part first.
pub(super) mod element {
    pub(crate) const F32: i32 = 1;
    pub(crate) const F64: i32 = 2;
    pub(crate) const I32: i32 = 3;
    pub(crate) const C32: i32 = 4;
    pub(crate) const C64: i32 = 5;
}

/// Where a view's elements lie.
pub(super) mod memory {
    pub(crate) const HOST_MEMORY: i32 = 0;
    pub(crate) const DEVICE_MEMORY: i32 = 1;
}

/// A batch of matrices. Strides count elements, and may be negative. Entry (i, j) of system s is
///
/// ```text
/// data[s / tile_width * tile_stride + s % tile_width * system_stride
///      + i * row_stride + j * column_stride]
/// ```
///
/// where `tile_width` is a power of two, or 0 for one tile that holds every system. An input with a
/// `system_stride` of 0 is shared by the batch. Other elements are never read or written.
#[doc(alias = "lanesolve_view")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub(super) struct RawView {
    /// written through, where the view is an output
    pub(super) data: *const c_void,
    pub(super) r#type: i32,
    pub(super) memory: i32,
    pub(super) systems: usize,
    pub(super) rows: usize,
    pub(super) columns: usize,
    pub(super) system_stride: isize,
    pub(super) row_stride: isize,
    pub(super) column_stride: isize,
    pub(super) tile_width: usize,
    pub(super) tile_stride: isize,
}

/// A stride that overflows is kept large, so that the call which is given the view refuses it.
#[inline]
fn stride(elements: usize) -> isize {
    elements.try_into().unwrap_or(isize::MAX)
}

/// A view of matrices that follow each other without gaps, in host memory. Change its fields for
/// any other layout.
#[unsafe(no_mangle)]
pub(super) extern "C" fn lanesolve_row_major(
    data: *const c_void,
    r#type: i32,
    systems: usize,
    rows: usize,
    columns: usize,
) -> RawView {
    RawView {
        data,
        r#type,
        memory: HOST_MEMORY,
        systems,
        rows,
        columns,
        system_stride: stride(rows.saturating_mul(columns)),
        row_stride: stride(columns),
        column_stride: 1,
        tile_width: 0,
        tile_stride: 0,
    }
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn lanesolve_column_major(
    data: *const c_void,
    r#type: i32,
    systems: usize,
    rows: usize,
    columns: usize,
) -> RawView {
    let row_major = lanesolve_row_major(data, r#type, systems, rows, columns);
    RawView { row_stride: 1, column_stride: stride(rows), ..row_major }
}

/// The scalar of a call, from the type of its argument `name`.
#[inline]
pub(super) fn scalar(name: &str, r#type: i32) -> Outcome<Scalar> {
    match r#type {
        F32 => Ok(Scalar::F32),
        F64 => Ok(Scalar::F64),
        C32 => Ok(Scalar::C32),
        C64 => Ok(Scalar::C64),
        other => {
            let right = "LANESOLVE_F32 or LANESOLVE_F64, or a complex type";
            Err(wrong(name, "type", type_name(other), right))
        }
    }
}

#[cold]
fn type_name(code: i32) -> String {
    let names = [(F32, "F32"), (F64, "F64"), (C32, "C32"), (C64, "C64"), (I32, "I32")];
    let known = names.iter().find(|it| it.0 == code);
    known.map_or(code.to_string(), |(_, name)| format!("LANESOLVE_{name}"))
}

#[cold]
fn wrong(name: &str, field: &str, found: impl std::fmt::Display, right: &str) -> Failure {
    Failure::about(name, format_args!("its {field} is {found}, but must be {right}"))
}

/// The addresses of the elements that a [reach](Geometry::reach) holds, unless they overflow.
#[inline(always)]
fn addresses(origin: usize, reach: Range<isize>, element_bytes: usize) -> Option<Range<usize>> {
    // A reach starts at or below 0, and ends at or above it.
    let below = reach.start.checked_mul(-(element_bytes as isize))?;
    let above = reach.end.checked_mul(element_bytes as isize)?;
    below.checked_add(above)?;
    Some(origin.checked_sub(below as usize)?..origin.checked_add(above as usize)?)
}

impl RawView {
    /// Checks the argument `name` on its own, for elements of this `kind`. Also gives the tightest
    /// range of addresses that holds its entries.
    ///
    /// # Safety
    /// Its entries must be readable until the call's work is done: by the host, or for device
    /// memory by `gpu`, which is then given.
    #[inline(always)]
    pub(super) unsafe fn check<'a>(
        &self,
        name: &str,
        kind: ScalarKind,
        is_written: bool,
        gpu: Option<&'a Device>,
    ) -> Outcome<(AnyView<'a>, Range<usize>)> {
        let code = match kind {
            ScalarKind::F32 => F32,
            ScalarKind::F64 => F64,
            ScalarKind::C32 => C32,
            ScalarKind::C64 => C64,
            _ => I32,
        };
        if self.r#type != code {
            return Err(wrong(name, "type", type_name(self.r#type), &type_name(code)));
        }
        let refuse = |error| Failure::about(name, error);
        let geometry = self.geometry().map_err(refuse)?;
        let reach = geometry.reach().map_err(refuse)?;
        let (origin, element_bytes) = (self.data.addr(), words(kind) * size_of::<Word>());
        if !reach.is_empty() && origin == 0 {
            return Err(Failure::null(name));
        }
        let alignment = self.alignment();
        if !reach.is_empty() && origin & (alignment - 1) != 0 {
            let why = format!("it is not aligned to {alignment} bytes");
            return Err(Failure::about(name, why));
        }
        let Some(bounds) = addresses(origin, reach, element_bytes) else {
            return Err(refuse(Error::TooLarge { shape: geometry.shape }));
        };
        if is_written {
            geometry.check_distinct().map_err(refuse)?;
        }
        let memory = match (self.memory, gpu) {
            (HOST_MEMORY, _) => Memory::Host(self.data.cast_mut().cast()),
            (DEVICE_MEMORY, Some(gpu)) => {
                let lowest = self.data.with_addr(bounds.start).cast::<Word>();
                // SAFETY: the caller vouches for the entries, and the gaps are never touched.
                let span = unsafe { Span::foreign(gpu, lowest, bounds.len() / size_of::<Word>()) };
                Memory::Gpu(span, (origin - bounds.start) / size_of::<Word>())
            }
            (other, _) => {
                let known = "LANESOLVE_HOST_MEMORY or LANESOLVE_DEVICE_MEMORY";
                return Err(wrong(name, "memory", other, known));
            }
        };
        // SAFETY: the memory is aligned, and the rest is passed on from the caller.
        let view = unsafe { AnyView::from_parts(memory, geometry, kind) };
        Ok((view, bounds))
    }

    /// The alignment of a checked view's elements. A complex number has that of its parts.
    #[inline]
    pub(super) fn alignment(&self) -> usize {
        if matches!(self.r#type, F64 | C64) { 8 } else { 4 }
    }

    /// Zero if the two differ at most in their addresses. Unlike `==`, it takes no branch.
    #[inline(always)]
    pub(super) fn differences(&self, other: &Self) -> usize {
        let words = |it: &Self| {
            let Self { systems, rows, columns, tile_width, .. } = *it;
            let strides = [it.system_stride, it.row_stride, it.column_stride, it.tile_stride];
            ([systems, rows, columns, tile_width], strides)
        };
        let ((sizes, strides), others) = (words(self), words(other));
        let kinds = ((self.r#type ^ other.r#type) | (self.memory ^ other.memory)) as usize;
        let differ = |at: usize| (sizes[at] ^ others.0[at]) | (strides[at] ^ others.1[at]) as usize;
        (0..4).fold(kinds, |bits, at| bits | differ(at))
    }

    pub(super) fn is_on_device(&self) -> bool {
        self.memory == DEVICE_MEMORY
    }

    /// Whether two checked views, which have entries, were found to share one.
    pub(super) fn overlaps(&self, other: &Self) -> Outcome<bool> {
        Ok(self.memory == other.memory && self.footprint()?.overlaps(&other.footprint()?))
    }

    fn footprint(&self) -> Outcome<Footprint> {
        let element_bytes = scalar("", self.r#type).map_or(4, Scalar::bytes) as usize;
        Ok(Footprint { origin: self.data.addr(), geometry: self.geometry()?, element_bytes })
    }

    #[inline(always)]
    fn geometry(&self) -> Result<Geometry, Error> {
        let strides = [self.system_stride, self.row_stride, self.column_stride];
        let plain = Geometry::strided([self.systems, self.rows, self.columns], strides);
        Ok(match self.tile_width {
            0 => plain,
            width => Geometry { shift: tile_shift(width)?, tile: self.tile_stride, ..plain },
        })
    }
}
