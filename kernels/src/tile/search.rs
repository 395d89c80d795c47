//! The search for a pivot: the entry of largest magnitude, and on a tie the first in the current
//! order of the rows. A NaN is taken only when nothing else is left.

use lanesolve_llvm::internals::largest_key;
use lanesolve_llvm::{Builder, LaneGroup, Real, Value, Var};

use crate::matrix::Index;

/// Less than every magnitude, both as a number and by its bits.
const NOTHING: f64 = -1.0;

/// The best entry that a lane has seen. Its position is as wide as a `T`, so that a CPU vector can
/// blend it with the mask of the comparison.
pub(super) struct Search<'k, T: Real> {
    magnitude: Var<'k, T>,
    position: Var<'k, T::Int>,
}

impl<'k, T: Real> Search<'k, T> {
    /// Starts the search of step `step`.
    pub(super) fn new(step: Index<'k>) -> Self {
        let k: &Builder = step.builder();
        Self { magnitude: k.var(k.real(NOTHING)), position: k.var(step.cast()) }
    }

    /// Takes the entry of the next row. Rows come in their order, so an earlier one wins a tie.
    pub(super) fn consider(&self, entry: Value<'k, T>, position: Value<'k, T::Int>) {
        let size = entry.abs();
        self.keep_if(size.gt(self.magnitude.get()), size, position);
    }

    /// Returns the position of the whole group's best entry, and starts the search of step `next`.
    pub(super) fn finish(&self, group: &LaneGroup<'k>, next: Index<'k>) -> Value<'k, T::Int> {
        let (best, position) = (self.magnitude.get(), self.position.get());
        self.magnitude.set(best.builder().real(NOTHING));
        self.position.set(next.cast());
        if group.lanes().known() == Some(1) {
            return position;
        }
        group.arg_max(best.bit_cast::<T::Int>(), position.cast()).cast()
    }

    fn keep_if(&self, wins: Value<'k, bool>, size: Value<'k, T>, position: Value<'k, T::Int>) {
        self.magnitude.set(wins.select(size, self.magnitude.get()));
        self.position.set(wins.select(position, self.position.get()));
    }
}

/// How a group labels the rows that its lanes hold in no order.
///
/// A live row's label has its position in the low bits, and ones above them up to the sign. That of
/// a row that has been eliminated is 0. So one AND with the leading word of an entry gives a key for
/// the search, which has the entry's magnitude above and its position below.
#[derive(Clone, Copy)]
pub(super) struct Labels {
    /// The bits of the position.
    low: u32,
}

impl Labels {
    pub(super) const DEAD: u32 = 0;

    /// For positions below `capacity`.
    pub(super) fn new(capacity: i32) -> Self {
        Self { low: capacity.cast_unsigned().next_power_of_two() - 1 }
    }

    pub(super) fn of(self, position: Index<'_>) -> Value<'_, u32> {
        position.cast::<u32>() | (u32::MAX >> 1 & !self.low)
    }

    /// The position in a label, or in a key.
    pub(super) fn position(self, label: Value<'_, u32>) -> Index<'_> {
        // The sign is 0. Keeping it lets LLVM turn a key into a label with one OR.
        (label & (self.low | 1 << 31)).cast()
    }

    /// The search of step `step`. Each of this lane's `rows` is a label and an entry. Also returns
    /// whether the pivot may be too small or too large to divide by directly, if it has found out.
    pub(super) fn search<'k, T: Real>(
        self,
        group: &LaneGroup<'k>,
        step: Index<'k>,
        rows: &[(Value<'k, u32>, Value<'k, T>)],
    ) -> (Index<'k>, Option<Value<'k, bool>>) {
        let (k, position) = (step.builder(), |label| self.position(label));
        let exact = || {
            let search = Search::<T>::new(step);
            for &(label, entry) in rows {
                let (size, best, at) =
                    (entry.abs(), search.magnitude.get(), position(label).cast::<T::Int>());
                let is_better = size.gt(best) | (size.eq(best) & at.lt(search.position.get()));
                search.keep_if(label.ne(Self::DEAD) & is_better, size, at);
            }
            search.finish(group, step).cast::<i32>()
        };

        // The keys nearly always decide. Only a near tie or an extreme pivot needs the exact search.
        let dropped = 8 * size_of::<T>() as u32 - 32;
        let leading = |entry: Value<'k, T>| {
            (entry.bit_cast::<T::Int>() >> k.int::<T::Int>(dropped.into())).cast::<u32>()
        };
        let keys =
            Vec::from_iter(rows.iter().map(|&(label, entry)| (leading(entry) | self.low) & label));
        let key_of_power = |exponent: i32| {
            (exponent + T::MAX_EXPONENT).cast_unsigned() << (T::FRACTION_BITS - dropped)
        };
        let ordinary = key_of_power(1 - T::MAX_EXPONENT)..key_of_power(T::MAX_EXPONENT - 1);
        let Some((best, is_in_doubt)) = largest_key(group, &keys, self.low + 1, ordinary) else {
            return (exact(), None);
        };
        let found = k.var(best);
        k.when_rare(is_in_doubt, || found.set(exact().cast::<u32>()));
        (position(found.get()), Some(is_in_doubt))
    }
}
