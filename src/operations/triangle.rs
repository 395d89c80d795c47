//! Which half of a symmetric or Hermitian matrix a call uses.

use lanesolve_ops::{Flags, Op};

use crate::view::AnyView;
use crate::{Field, Result, Solver, Timing};

/// The triangle that holds a symmetric or Hermitian matrix, or its Cholesky factor. The other
/// triangle may hold anything, and so may the imaginary parts of the diagonal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Triangle {
    /// Entries (i, j) with i ≥ j.
    #[default]
    Lower,
    /// Entries (i, j) with i ≤ j.
    Upper,
}

impl<T: Field, S: Timing> Solver<T, S> {
    #[inline(always)]
    pub(super) fn run_on(
        &self,
        triangle: Triangle,
        op: Op,
        views: &[Option<AnyView<'_>>],
    ) -> Result<()> {
        let mut flags = self.dispatcher.settings.flags;
        flags.set(Flags::UPPER, triangle == Triangle::Upper);
        self.run_with(op, flags, 0.0, views)
    }
}
