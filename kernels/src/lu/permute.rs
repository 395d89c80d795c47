//! How a group of several lanes follows the pivots. Those differ from group to group, so an address
//! that depends on them may fall in any bank of a GPU's shared memory.

use lanesolve_llvm::{Real, Value};

use super::Lu;
use crate::Index;
use crate::schedule::Loops;

impl<'k, T: Real> Lu<'k, T> {
    /// Finds the order of the rows: each member undoes the swaps, last first, on the numbers of its
    /// own. Those stay in registers, so no step waits for another's store. The group's size must be
    /// known, since only then is it sure to have a slot for each row.
    pub(super) fn trace_rows(&self, lanes: i32) {
        let k = self.builder();
        let slots = self.schedule.rows_per_lane.min((self.schedule.capacity - 1) / lanes + 1);
        let rows: Vec<_> =
            (0..slots).map(|slot| self.row_in(slot)).map(|i| (i, k.var(i))).collect();
        self.descending(Loops::ROLLED, self.n, |step| {
            let pivot = self.pivots.get(step).cast::<i32>();
            for (_, origin) in &rows {
                let at = origin.get();
                origin.set(at.eq(step).select(pivot, at.eq(pivot).select(step, at)));
            }
        });
        for (i, origin) in rows {
            k.when(i.lt(self.n), || self.order.set(i, origin.get().cast::<T::Int>()));
        }
    }

    /// Passes `body` the original row that is now at position `i`, in the turn of that row's window.
    pub(super) fn with_origin(&self, i: Index<'k>, body: impl Fn(Value<'k, T::Int>)) {
        let (k, origin, window) = (self.builder(), self.order.get(i), self.schedule.window);
        if window >= self.schedule.capacity {
            return body(origin);
        }
        k.repeat(0, self.n, window, |first| {
            let is_inside = (origin.cast::<i32>() - first).cast::<u32>().lt(window.cast_unsigned());
            k.when(is_inside, || body(origin));
        });
    }
}
