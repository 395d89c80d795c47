//! Substitution from factors that a group keeps in its registers, each lane its own rows.

use lanesolve_llvm::{Builder, Real};

use super::Lu;
use super::arithmetic::eliminate;
use super::sweep::Direction;
use crate::{Schedule, Vector};

/// Lane t keeps rows t, t + lanes, and so on.
pub(super) struct Kept<'k, T> {
    rows: Vec<Vector<'k, T>>,
}

impl<'k, T: Real> Lu<'k, T> {
    /// Takes the factors from the matrix, if the schedule keeps them. No sweep reads it after that.
    pub(super) fn keep_factors(&self) {
        for (slot, &row) in (0..).zip(self.kept.iter().flat_map(|kept| &kept.rows)) {
            self.take_row(self.row_in(slot), row, self.schedule.capacity);
        }
    }
}

impl<'k, T: Real> Kept<'k, T> {
    pub(super) fn new(k: &'k Builder, schedule: Schedule) -> Self {
        let row = |_| Vector::new(k.private(schedule.capacity as u32), 1);
        Self { rows: (0..schedule.rows_per_lane).map(row).collect() }
    }

    /// [`Lu::sweep`] for one column. Each step's owner publishes its component, which is dead in
    /// the registers from then on: later steps may do anything to it, and so need no branch. The
    /// last barrier follows the last store, so the whole group sees the result.
    pub(super) fn sweep(
        &self,
        lu: &Lu<'k, T>,
        direction: Direction,
        y: Vector<'k, T>,
        quotients: Option<Vector<'k, T>>,
    ) {
        let (k, capacity, lanes) = (lu.builder(), lu.schedule.capacity, lu.schedule.lanes() as i32);
        let solved = quotients.unwrap_or(y);
        lu.group.sync();
        let own = |slot| k.var(y.get(lu.row_in(slot).min(lu.n - 1)));
        let own: Vec<_> = (0..lu.schedule.rows_per_lane).map(own).collect();
        lu.group.sync();
        for done in 0..capacity {
            let (step, unsolved) = match direction {
                Direction::Down => (done, done + 1..capacity),
                Direction::Up => (capacity - 1 - done, 0..capacity - 1 - done),
            };
            let has_step = if step < lu.schedule.least {
                k.constant(true)
            } else {
                lu.n.pinned_in_lane().gt(step)
            };
            k.when(has_step, || {
                k.when(lu.group.rank().pinned_in_lane().eq(step % lanes), || {
                    let x = own[(step / lanes) as usize].get();
                    let over = |_| lu.divisor(k.constant(step)).over(x);
                    solved.set(step, quotients.map_or(x, over));
                });
                lu.group.sync();
                let x = solved.get(step);
                for (slot, (row, y)) in (0..).zip(self.rows.iter().zip(&own)) {
                    if unsolved.clone().any(|i| i / lanes == slot) {
                        y.set(eliminate(y.get(), row.get(step), x));
                    }
                }
            });
        }
    }
}
