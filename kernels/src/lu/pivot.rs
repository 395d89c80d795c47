//! The pivot rule: the entry of largest magnitude, and on a tie the first in the current order of
//! the rows. A NaN is taken only when nothing else is left; until then it spreads along its row.

use lanesolve_llvm::{Builder, LaneGroup, Real, Value, Var};

use crate::matrix::Index;
use crate::tile::Candidate;

/// Less than every magnitude, both as a number and by its bits.
const NOTHING: f64 = -1.0;

/// The best candidate that a lane has seen.
pub(super) struct Search<'k, T: Real> {
    magnitude: Var<'k, T>,
    position: Var<'k, T::Int>,
}

impl<'k, T: Real> Search<'k, T> {
    /// Starts the search for the pivot of step 0.
    pub(super) fn new(k: &'k Builder) -> Self {
        Self { magnitude: k.var(k.real(NOTHING)), position: k.var(k.int(0)) }
    }

    pub(super) fn consider(&self, Candidate { entry, position, is_eligible }: Candidate<'k, T>) {
        let (size, best, best_position) = (entry.abs(), self.magnitude.get(), self.position.get());
        let mut wins = size.gt(best);
        if let Some(is_eligible) = is_eligible {
            // These rows come in no order, so a tie needs their positions.
            wins = is_eligible & (wins | (size.eq(best) & position.lt(best_position)));
        }
        self.magnitude.set(wins.select(size, best));
        self.position.set(wins.select(position, best_position));
    }

    /// Returns the position of the whole group's best candidate, and starts the search for step `next`.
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
