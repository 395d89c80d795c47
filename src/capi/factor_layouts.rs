//! The export that says how factors are best laid out.

use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::ptr;

use lanesolve_ops::Dims;

use super::device::{Handle, with};
use super::failure::Failure;
use super::view::element::I32;
use super::view::{RawView, scalar};
use crate::factor_layouts::factor_layouts;
use crate::layout::{Geometry, UNTILED};

/// Fills in the fastest views for the factors and pivots of `a`, in the memory that `a` is in. Use
/// them for factors that you keep only to substitute with. They differ between machines and
/// releases, and like any layout they change no result.
///
/// Their `data` is left null. Point it at `*room * n * n` scalars for `lu`, and at `*room * n`
/// integers for `pivots`; `*room` may be a few more than the systems. The entries of `a` are not read.
#[unsafe(no_mangle)]
pub(super) extern "C" fn lanesolve_factor_layouts(
    device: Option<&Handle>,
    a: Option<&RawView>,
    lu: Option<&mut MaybeUninit<RawView>>,
    pivots: Option<&mut MaybeUninit<RawView>>,
    room: Option<&mut MaybeUninit<usize>>,
) -> c_int {
    with(device, |solvers| {
        let a = *a.ok_or_else(|| Failure::null("a"))?;
        let lu = lu.ok_or_else(|| Failure::null("lu"))?;
        let pivots = pivots.ok_or_else(|| Failure::null("pivots"))?;
        let room = room.ok_or_else(|| Failure::null("room"))?;
        let scalar = scalar("a", a.r#type)?;
        let dispatcher = solvers.dispatcher(scalar, Dims::square(a.rows, 0))?;
        let home = &dispatcher.placement.home;
        let device = if a.is_on_device() { solvers.device()? } else { home };

        let [of_lu, of_pivots] =
            factor_layouts(device, scalar.real().bytes() as usize, a.systems, a.rows);
        let (of_lu, of_pivots) = (of_lu.check()?.0, of_pivots.check()?.0);
        room.write(a.systems.next_multiple_of(tile_width(of_lu).max(1)));
        lu.write(view(of_lu, a));
        pivots.write(view(of_pivots, RawView { r#type: I32, ..a }));
        Ok(())
    })
}

/// A view without data, with the type and the memory of `like`.
fn view(geometry: Geometry, like: RawView) -> RawView {
    let Geometry { shape: [systems, rows, columns], tile, system, row, column, .. } = geometry;
    RawView {
        data: ptr::null(),
        systems,
        rows,
        columns,
        system_stride: system,
        row_stride: row,
        column_stride: column,
        tile_width: tile_width(geometry),
        tile_stride: tile,
        ..like
    }
}

fn tile_width(geometry: Geometry) -> usize {
    if geometry.shift == UNTILED { 0 } else { geometry.width() }
}
