//! Givens' plane rotations.

use lanesolve_llvm::{Real, Value};

use crate::arithmetic::power_of_two;
use crate::entry::Entry;

/// Takes (x, y) to (c x + s y, c y - s x).
#[derive(Clone, Copy)]
pub(super) struct Rotation<'k, T> {
    pub(super) c: Value<'k, T>,
    pub(super) s: Value<'k, T>,
    /// What it makes of the x that it was made for.
    pub(super) length: Value<'k, T>,
    /// 1 / `length`, unless it is the identity.
    pub(super) reciprocal: Value<'k, T>,
}

impl<'k, T: Real> Rotation<'k, T> {
    /// The rotation that clears y, if it `is_wanted`, and otherwise the identity. A pair whose
    /// squares underflow is far below the rounding errors of a scaled matrix, and is left too.
    pub(super) fn clearing([x, y]: [Value<'k, T>; 2], is_wanted: Value<'k, bool>) -> Self {
        let k = x.builder();
        let (square, one) = (x.fma(x, y * y), k.real::<T>(1.0));
        let turns = is_wanted & square.ge(power_of_two(k, 2 - T::MAX_EXPONENT));
        let length = square.sqrt();
        let reciprocal = one / length;
        Self {
            c: turns.select(x * reciprocal, one),
            s: turns.select(y * reciprocal, k.real::<T>(0.0)),
            length: turns.select(length, x),
            reciprocal,
        }
    }

    pub(super) fn apply(self, [x, y]: [Entry<'k, T>; 2]) -> [Entry<'k, T>; 2] {
        let Self { c, s, .. } = self;
        [(x * c).plus_product(s.into(), y), (y * c).minus_product(s.into(), x)]
    }

    pub(super) fn apply_to_reals(self, pair: [Value<'k, T>; 2]) -> [Value<'k, T>; 2] {
        self.apply(pair.map(Entry::from)).map(|it| it.re)
    }
}
