//! Where a GPU block's right-hand sides lie in shared memory.
//!
//! A struct of arrays uses whole sectors whichever of its columns move, so they move a few at a
//! time, through a *narrow* panel. A packed B is one run of memory only as a whole, so it takes a
//! *wide* panel of all the room there is. That lies by rows, with an odd pitch, and is nearly a copy
//! of a row-major run, whose transfer therefore spreads over the banks for any number of columns.

use lanesolve_llvm::{Ptr, Real, Value};

use super::areas::{choose, strides};
use super::shape::PLACED;
use super::{Shape, Warps};
use crate::batch::banks::{Access, Layout, Placement, Users};
use crate::batch::coalesce::SECTOR_BYTES;
use crate::batch::{Area, Operands, Panel};
use crate::{Index, Schedule};

/// The columns of a narrow panel.
const NARROW: i32 = 4;

pub(super) struct Plan {
    narrow: Vec<Placement>,
    /// Each order, with the rows that a system takes in a wide panel: n, or a few more for padding.
    heights: Vec<(i32, i32)>,
    /// The elements that a system needs at least.
    pub(super) len: i32,
    /// The widest [`window`](Schedule::window) through which a group can permute either panel,
    /// whatever its pivots.
    pub(super) window: i32,
}

impl Plan {
    pub(super) fn new<T>(shape: Shape, schedule: Schedule) -> Self {
        let (users, rows) = (shape.users::<T>(), schedule.capacity);
        let through = |window| {
            let heights = users.sizes.clone().map(|n| Some((n, height(&users, n, window)?)));
            let heights: Vec<_> = heights.collect::<Option<_>>()?;
            let narrow = narrow(&users, rows, window)?;
            let len = heights.iter().fold(Placement::longest(&narrow), |len, &(n, height)| {
                // An inverse, if it need not lie beside its factors.
                let columns = if schedule.vacates_matrix() { n | 1 } else { 0 };
                len.max(height * columns.max(schedule.columns))
            });
            Some(Self { narrow, heights, len, window })
        };
        (1..=rows).find_map(|turns| through((rows + turns - 1) / turns)).expect(PLACED)
    }
}

/// A panel in the `memory` that the matrices leave, which has `room` elements for each system.
pub(super) struct Leftover<'k, T> {
    pub(super) warps: Warps<'k>,
    pub(super) plan: Plan,
    pub(super) memory: Ptr<'k, T>,
    pub(super) room: Index<'k>,
    pub(super) given: Operands<'k, T>,
}

impl<'k, T: Real> Leftover<'k, T> {
    fn is_wide(&self) -> Value<'k, bool> {
        let Operands { nrhs, b, x, .. } = self.given;
        nrhs.gt(i64::from(NARROW)) & b.system.ne(1) & x.system.ne(1)
    }

    fn height(&self) -> Index<'k> {
        let padded = self.plan.heights.iter().filter(|(n, height)| n != height);
        padded.fold(self.given.n, |other, &(n, height)| self.given.n.eq(n).select(height, other))
    }
}

impl<'k, T: Real> Panel<'k, T> for Leftover<'k, T> {
    fn columns(&self) -> Index<'k> {
        let fitting = (self.room.cast::<u32>() / self.height().cast::<u32>()).cast::<i32>();
        // The greatest odd number that fits.
        let most = (fitting - 1) | 1;
        // If a row of B is whole sectors, so should its parts be.
        let sector = SECTOR_BYTES as i32 / size_of::<T>() as i32;
        let is_whole = (self.given.nrhs & i64::from(sector - 1)).eq(0) & most.ge(sector);
        self.is_wide().select(is_whole.select(most & -sector, most), NARROW)
    }

    fn area(&self, columns: Index<'k>) -> Area<'k, T> {
        let (is_wide, pitch) = (self.is_wide(), columns | 1);
        let wide = [self.height() * pitch, pitch, self.warps.k.constant(1)];
        let narrow = strides::<T>(&self.plan.narrow, self.given.n);
        self.warps.area_at(self.memory, choose(is_wide, wide, narrow))
    }
}

/// How a group uses one column.
fn uses(window: i32) -> [Access; 3] {
    [Access::Gather(window), Access::Entry, Access::Column]
}

fn narrow(users: &Users, rows: i32, window: i32) -> Option<Vec<Placement>> {
    let layout = |column_stride| Layout {
        rows,
        columns: NARROW,
        row_stride: Some(1),
        column_stride,
        align: 1,
    };
    let layouts: Vec<_> = (rows..rows + users.slots()).map(layout).collect();
    // These do not depend on the distance between columns, so one layout can rule them out.
    users.find(&layouts[..1], &uses(window))?;
    let transfers = (1..=NARROW).rev().map(|columns| Access::Transfer(Some(columns)));
    users.place(&layouts, &Vec::from_iter(uses(window).into_iter().chain(transfers)))
}

/// The rows that a system of order `n` takes in a wide panel.
fn height(users: &Users, n: i32, window: i32) -> Option<i32> {
    let users = Users { abreast: 1, ..users.clone() };
    let suits = |height, columns, access| {
        let pitch = columns | 1;
        let layout =
            Layout { rows: n, columns, row_stride: Some(pitch), column_stride: 1, align: 1 };
        users.tolerate(Placement { layout, stride: height * pitch, most_n: n }, access)
    };
    (n..n + users.slots()).find(|&height| {
        // An odd pitch only renames the banks of a column, so one stands for all.
        let are_columns_spread = uses(window.min(n)).into_iter().all(|it| suits(height, 1, it));
        // Without padding, a phase of a transfer spans less than two rounds of the banks.
        let moves = |columns| suits(height, columns, Access::Transfer(Some(columns)));
        are_columns_spread && (height == n || (1..=2 * users.slots()).all(moves))
    })
}
