//! `lanesolve_view`, and the checks that turn it into a view. C gives no lengths, so these stop at
//! what can be known: types, null and misaligned pointers, overflow, and certain overlap.

use std::ffi::c_void;
use std::ops::Range;

use lanesolve_runtime::abi::internals::ScalarKind;
use lanesolve_runtime::{Device, Element, Span};

use self::element::{F32, F64, I32};
use self::memory::{DEVICE_MEMORY, HOST_MEMORY};
use super::failure::{Failure, Outcome};
use crate::layout::{Geometry, tile_shift};
use crate::operand::Memory;
use crate::{Error, View, ViewMut};

/// The type of a view's elements.
pub(super) mod element {
    pub(crate) const F32: i32 = 1;
    pub(crate) const F64: i32 = 2;
    pub(crate) const I32: i32 = 3;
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

/// A view, and the name of its parameter.
pub(super) type Named<'a> = (&'static str, &'a RawView);

pub(super) fn given<'a>(name: &'static str, view: Option<&'a RawView>) -> Outcome<Named<'a>> {
    view.map(|view| (name, view)).ok_or_else(|| Failure::null(name))
}

/// Whether the matrices, whose type is that of the call, are `f32` rather than `f64`.
pub(super) fn is_single((name, view): Named<'_>) -> Outcome<bool> {
    match view.r#type {
        F32 => Ok(true),
        F64 => Ok(false),
        other => Err(Failure::argument(format_args!(
            "{name}: its type is {other}, but must be LANESOLVE_F32 or LANESOLVE_F64"
        ))),
    }
}

/// A view that has passed the checks of its own, for elements of type `T`.
pub(super) struct Checked<'a, T> {
    view: View<'a, T>,
    geometry: Geometry,
    pub(super) extent: Extent<'a>,
}

/// Where a view lies.
pub(super) struct Extent<'a> {
    name: &'static str,
    raw: &'a RawView,
    bytes: Range<usize>,
    /// Whether it has as many entries as its bytes hold.
    is_full: bool,
}

impl Extent<'_> {
    pub(super) fn is(&self, other: &Self) -> bool {
        self.raw == other.raw
    }

    /// Refuses views that certainly share an element. Views with gaps may rightly interleave.
    pub(super) fn check_apart(&self, other: &Self) -> Outcome {
        let meet = self.bytes.start.max(other.bytes.start) < self.bytes.end.min(other.bytes.end);
        let certain = self.raw.data == other.raw.data || self.is_full && other.is_full;
        if meet && certain && self.raw.memory == other.raw.memory {
            return Err(Failure::argument(format_args!("{} overlaps {}", self.name, other.name)));
        }
        Ok(())
    }
}

impl<'a, T: Element> Checked<'a, T> {
    /// # Safety
    /// The entries of `raw` must be readable until the call's work is done: by the host, or for
    /// device memory by `gpu`, which is then given.
    pub(super) unsafe fn new((name, raw): Named<'a>, gpu: Option<&'a Device>) -> Outcome<Self> {
        let refuse = |why: &dyn std::fmt::Display| Failure::argument(format_args!("{name}: {why}"));
        let (code, constant) = match T::KIND {
            ScalarKind::F32 => (F32, "LANESOLVE_F32"),
            ScalarKind::F64 => (F64, "LANESOLVE_F64"),
            _ => (I32, "LANESOLVE_I32"),
        };
        if raw.r#type != code {
            return Err(refuse(&format_args!(
                "its type is {}, but must be {constant}",
                raw.r#type
            )));
        }
        let geometry = raw.geometry().map_err(|error| refuse(&error))?;
        let reach = geometry.reach().map_err(|error| refuse(&error))?;
        let origin = raw.data.cast::<T>();
        if !reach.is_empty() && origin.is_null() {
            return Err(Failure::null(name));
        }
        if !reach.is_empty() && !origin.is_aligned() {
            return Err(refuse(&format_args!("it is not aligned to {} bytes", align_of::<T>())));
        }
        let address = |distance: isize| {
            origin.addr().checked_add_signed(distance.checked_mul(size_of::<T>() as isize)?)
        };
        let bytes = address(reach.start).zip(address(reach.end)).map(|(start, end)| start..end);
        let Some(bytes) = bytes.filter(|bytes| bytes.len() <= isize::MAX as usize) else {
            return Err(refuse(&Error::TooLarge { shape: geometry.shape }));
        };
        let memory = match (raw.memory, gpu) {
            (HOST_MEMORY, _) => Memory::Host(origin.cast_mut()),
            (DEVICE_MEMORY, Some(gpu)) => {
                // SAFETY: the caller vouches for the entries, and the gaps are never touched.
                let span =
                    unsafe { Span::foreign(gpu, origin.wrapping_offset(reach.start), reach.len()) };
                Memory::Gpu(span, reach.start.unsigned_abs())
            }
            (other, _) => {
                let known = "LANESOLVE_HOST_MEMORY or LANESOLVE_DEVICE_MEMORY";
                return Err(refuse(&format_args!("its memory is {other}, but must be {known}")));
            }
        };
        let entries = raw.systems.saturating_mul(raw.rows).saturating_mul(raw.columns);
        let strides = [raw.system_stride, raw.row_stride, raw.column_stride];
        let is_full = entries == reach.len() && !strides.contains(&0);
        // SAFETY: passed on from the caller.
        let view = unsafe { View::from_parts(memory, geometry) };
        Ok(Self { view, geometry, extent: Extent { name, raw, bytes, is_full } })
    }

    pub(super) fn input(&self) -> View<'a, T> {
        self.view
    }

    /// # Safety
    /// Its entries must be writable, and used by nothing but the call.
    pub(super) unsafe fn output(&self) -> Outcome<ViewMut<'a, T>> {
        let name = self.extent.name;
        let distinct = self.geometry.check_distinct();
        distinct.map_err(|error| Failure::argument(format_args!("{name}: {error}")))?;
        // SAFETY: the entries are distinct, and the rest is passed on from the caller.
        Ok(unsafe { ViewMut::from_view(self.view) })
    }
}

impl RawView {
    fn geometry(&self) -> Result<Geometry, Error> {
        let strides = [self.system_stride, self.row_stride, self.column_stride];
        let plain = Geometry::strided([self.systems, self.rows, self.columns], strides);
        Ok(match self.tile_width {
            0 => plain,
            width => Geometry { shift: tile_shift(width)?, tile: self.tile_stride, ..plain },
        })
    }
}
