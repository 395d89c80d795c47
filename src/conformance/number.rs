//! The two types that the suite runs in, and how it compares them.

use std::fmt::{Debug, LowerExp};

use anyhow::{Result, bail, ensure};
use bytemuck::Pod;
use lanesolve_runtime::Element;

use crate::field::scalar;

/// An entry of any operand.
pub(super) trait Entry: Element + Pod + Debug {}

impl<E: Element + Pod + Debug> Entry for E {}

/// `f32` or `f64`.
pub(super) trait Real:
    crate::Scalar + Entry + num_traits::Float + LowerExp + Into<f64>
{
    const NAME: &str = scalar::<Self>().name();

    /// The complex number with parts of this type.
    type Complex: crate::Field + Entry;

    /// The nearest value.
    fn of(value: f64) -> Self;

    fn wide(self) -> f64 {
        self.into()
    }
}

impl Real for f32 {
    type Complex = crate::Complex<Self>;

    fn of(value: f64) -> Self {
        value as Self
    }
}

impl Real for f64 {
    type Complex = crate::Complex<Self>;

    fn of(value: f64) -> Self {
        value
    }
}

pub(super) fn narrowed<T: Real>(values: &[f64]) -> Vec<T> {
    values.iter().map(|&value| T::of(value)).collect()
}

/// Equality that tells the two zeros apart, and each NaN from every other.
pub(super) fn same_bits<E: Pod>(a: &[E], b: &[E]) -> bool {
    bytemuck::cast_slice::<E, u8>(a) == bytemuck::cast_slice::<E, u8>(b)
}

/// Fails at the first entry whose bits are not those that `source` gives.
pub(super) fn expect_bits<E: Entry>(
    what: &str,
    found: &[E],
    source: &str,
    expected: &[E],
) -> Result<()> {
    if same_bits(found, expected) {
        return Ok(());
    }
    let differs = |&(_, (a, b)): &(usize, (&E, &E))| !same_bits(&[*a], &[*b]);
    match found.iter().zip(expected).enumerate().find(differs) {
        Some((i, (a, b))) => bail!("{what}[{i}] is {a:?}, but {source} gives {b:?}"),
        None => bail!("{what} has {} entries, not {}", found.len(), expected.len()),
    }
}

pub(super) fn expect_near<T: Real>(what: &str, found: T, expected: f64, slack: f64) -> Result<()> {
    let is_near = (found.wide() - expected).abs() <= slack || found == T::of(expected);
    ensure!(is_near, "{what} is {found:e}, but should be {expected:e} within {slack:.1e}");
    Ok(())
}
