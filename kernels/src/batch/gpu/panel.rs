//! Where a GPU block's right-hand sides lie in shared memory.
//!
//! A struct of arrays uses whole sectors whichever of its columns move, so its columns move a few
//! at a time, through a *narrow* panel. A packed B uses whole sectors only if all of it moves at
//! once, so it takes a *wide* panel, of all the room there is. A wide panel lies by rows, with an
//! odd pitch. That is nearly B's own layout, so its transfer spreads over the banks at any width.

use lanesolve_llvm::{Ptr, Real, Value};

use super::banks::{Access, Layout, Placement, Warps};
use super::coalesce::SECTOR_BYTES;
use super::lanes::{Lane, choose, strides};
use super::shape::{PLACED, Shape, least_columns};
use crate::batch::block::{Area, Panel};
use crate::batch::launch::Launch;
use crate::matrix::Index;
use crate::schedule::{Kind, Schedule};

/// The columns of a narrow panel.
const NARROW: i32 = 4;

pub(super) struct Plan {
    narrow: Vec<Placement>,
    /// Each order, with the rows that a system takes in a wide panel: n, or a few more for padding.
    heights: Vec<(i32, i32)>,
    /// The elements that a system needs at least.
    pub(super) len: i32,
    /// The widest gather window with which a group can permute either panel,
    /// whatever its pivots.
    pub(super) window: i32,
}

impl Plan {
    pub(super) fn new<T>(shape: Shape, schedule: Schedule) -> Self {
        let (warps, rows) = (shape.warps::<T>(), schedule.capacity);
        let through = |window| {
            let heights = warps.sizes.clone().map(|n| Some((n, height(&warps, n, window)?)));
            let heights: Vec<_> = heights.collect::<Option<_>>()?;
            let narrow = narrow(&warps, rows, window)?;
            let len = heights.iter().fold(Placement::longest(&narrow), |len, &(n, height)| {
                // There is room for a whole inverse if the factors need none.
                let columns = if schedule.frees_matrix() { n | 1 } else { 0 };
                len.max(height * columns.max(least_columns(schedule)))
            });
            Some(Self { narrow, heights, len, window })
        };
        windows(rows).find_map(through).expect(PLACED)
    }
}

/// A panel in the `memory` that the matrices leave, which has `room` elements for each system.
pub(super) struct SharedPanel<'k, T> {
    pub(super) lane: Lane<'k>,
    pub(super) plan: Plan,
    pub(super) memory: Ptr<'k, T>,
    pub(super) room: Index<'k>,
    pub(super) launch: Launch<'k, T>,
}

impl<'k, T: Real> SharedPanel<'k, T> {
    fn is_wide(&self) -> Value<'k, bool> {
        let Launch { nrhs, b, x, .. } = self.launch;
        nrhs.gt(i64::from(NARROW)) & b.system.ne(1) & x.system.ne(1)
    }

    fn height(&self) -> Index<'k> {
        let padded = self.plan.heights.iter().filter(|(n, height)| n != height);
        padded.fold(self.launch.n, |other, &(n, height)| self.launch.n.eq(n).select(height, other))
    }
}

impl<'k, T: Real> Panel<'k, T> for SharedPanel<'k, T> {
    fn columns(&self) -> Index<'k> {
        let fitting = (self.room.cast::<u32>() / self.height().cast::<u32>()).cast::<i32>();
        // The greatest odd number that fits.
        let most = (fitting - 1) | 1;
        if let Kind::GroupPanels { strip, .. } = self.lane.spec.schedule.kind {
            // A part of a strip takes as long as a whole one.
            return self.is_wide().select(most & -strip, NARROW);
        }
        // If a row of B is whole sectors, so should its parts be.
        let sector = SECTOR_BYTES as i32 / size_of::<T>() as i32;
        let is_whole = (self.launch.nrhs & i64::from(sector - 1)).eq(0) & most.ge(sector);
        self.is_wide().select(is_whole.select(most & -sector, most), NARROW)
    }

    fn area(&self, columns: Index<'k>) -> Area<'k, T> {
        let (is_wide, pitch) = (self.is_wide(), columns | 1);
        let wide = [self.height() * pitch, pitch, self.lane.k.constant(1)];
        let narrow = strides::<T>(&self.plan.narrow, self.launch.n);
        self.lane.area_at(self.memory, choose(is_wide, wide, narrow))
    }
}

/// Where a panel of one column lies, and the widest gather window with which a group can permute it.
pub(super) fn single<T>(shape: Shape) -> (Vec<Placement>, i32) {
    let (warps, rows) = (shape.warps::<T>(), shape.sizes[1].cast_signed());
    let layout = Layout { rows, columns: 1, row_stride: Some(1), column_stride: 1, align: 1 };
    let through = |window| {
        let accesses = Vec::from_iter(uses(window).into_iter().chain([Access::Transfer(Some(1))]));
        Some((warps.place(&[layout], &accesses)?, window))
    };
    windows(rows).find_map(through).expect(PLACED)
}

/// The gather windows that cover so many rows in one pass, in two, and so on.
fn windows(rows: i32) -> impl Iterator<Item = i32> {
    (1..=rows).map(move |passes| (rows + passes - 1) / passes)
}

/// How a group uses one column.
fn uses(window: i32) -> [Access; 3] {
    [Access::Gather(window), Access::Entry, Access::Column]
}

fn narrow(warps: &Warps, rows: i32, window: i32) -> Option<Vec<Placement>> {
    let layout = |column_stride| Layout {
        rows,
        columns: NARROW,
        row_stride: Some(1),
        column_stride,
        align: 1,
    };
    let layouts: Vec<_> = (rows..rows + warps.slots()).map(layout).collect();
    // These do not depend on the distance between columns, so one layout can rule them out.
    warps.find(&layouts[..1], &uses(window))?;
    let transfers = (1..=NARROW).rev().map(|columns| Access::Transfer(Some(columns)));
    warps.place(&layouts, &Vec::from_iter(uses(window).into_iter().chain(transfers)))
}

/// The rows that a system of order `n` takes in a wide panel.
fn height(warps: &Warps, n: i32, window: i32) -> Option<i32> {
    let warps = Warps { interleave: 1, ..warps.clone() };
    let suits = |height, columns, access| {
        let pitch = columns | 1;
        let layout =
            Layout { rows: n, columns, row_stride: Some(pitch), column_stride: 1, align: 1 };
        warps.tolerate(Placement { layout, stride: height * pitch, most_n: n }, access)
    };
    (n..n + warps.slots()).find(|&height| {
        // Every odd pitch gives a column the same conflicts, so one is tried for all.
        let are_columns_spread = uses(window.min(n)).into_iter().all(|it| suits(height, 1, it));
        // Without padding, a phase of a transfer touches each bank at most twice.
        let moves = |columns| suits(height, columns, Access::Transfer(Some(columns)));
        are_columns_spread && (height == n || (1..=2 * warps.slots()).all(moves))
    })
}
