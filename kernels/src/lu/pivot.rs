//! The pivot rule: the entry of largest magnitude, and on a tie the first in the current order of
//! the rows. A NaN is taken only when nothing else is left; until then it spreads along its row.

use lanesolve_llvm::{Builder, LaneGroup, Real, Value, Var};

use super::rows::Row;
use crate::Index;

/// A lane's best candidate so far. Its position is as wide as a `T`, so that a CPU vector can
/// blend it with the mask of the comparison.
pub(super) struct Search<'k, T: Real> {
    magnitude: Var<'k, T>,
    position: Var<'k, T::Int>,
}

/// Below every magnitude, as a number and by its bits.
const NOTHING: f64 = -1.0;

impl<'k, T: Real> Search<'k, T> {
    /// The search of step 0.
    pub(super) fn new(k: &'k Builder) -> Self {
        Self { magnitude: k.var(k.real(NOTHING)), position: k.var(k.int(0)) }
    }

    pub(super) fn consider(&self, row: &Row<'k, T>, column: Index<'k>) {
        self.offer(row.entries.get(column), row.position.cast(), row.unsorted);
    }

    /// [`consider`](Self::consider), for the parts of a [`Row`].
    pub(super) fn offer(
        &self,
        entry: Value<'k, T>,
        position: Value<'k, T::Int>,
        unsorted: Option<Value<'k, bool>>,
    ) {
        let (candidate, best, best_position) =
            (entry.abs(), self.magnitude.get(), self.position.get());
        let mut wins = candidate.gt(best);
        if let Some(is_candidate) = unsorted {
            wins = is_candidate & (wins | (candidate.eq(best) & position.lt(best_position)));
        }
        self.magnitude.set(wins.select(candidate, best));
        self.position.set(wins.select(position, best_position));
    }

    /// The position of the group's best candidate. The search then starts anew for step `next`.
    pub(super) fn finish(&self, group: &LaneGroup<'k>, next: Index<'k>) -> Value<'k, T::Int> {
        let (best, position) = (self.magnitude.get(), self.position.get());
        self.magnitude.set(best.builder().real(NOTHING));
        self.position.set(next.cast());
        if group.lanes().known() == Some(1) {
            return position;
        }
        group.arg_max(best.bit_cast::<T::Int>(), position.cast()).cast()
    }
}
