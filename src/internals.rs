//! What this project's own command line, tests and benchmarks need beyond the public API. It may
//! change in any release.

pub use lanesolve_ops as ops;
use lanesolve_runtime::Device;

pub use crate::catalogue::{CATALOGUE, image, is_built, key};
pub use crate::field::scalar;
pub use crate::untyped::AnySolver;
pub use crate::view::AnyView;
use crate::{Field, Result, Solver, Timing};

/// The suite that `lanesolve check` runs.
#[cfg(feature = "cli")]
pub mod conformance {
    pub use crate::conformance::*;
}

/// Runs any operation, on one view for each of its [operands](ops::Op::operands). An input that
/// the result may replace can be `None`, and the call then works in place. `flags` stand in for
/// those of the solver's options.
pub fn run<T: Field>(
    solver: &Solver<T, impl Timing>,
    op: ops::Op,
    flags: ops::Flags,
    views: &[Option<AnyView<'_>>],
) -> Result<()> {
    solver.run_with(op, flags, 0.0, views)
}

/// [`run`], for an operation that takes a [tolerance](ops::Param::Tolerance).
pub fn run_with_tolerance<T: Field>(
    solver: &Solver<T, impl Timing>,
    op: ops::Op,
    flags: ops::Flags,
    tolerance: f64,
    views: &[Option<AnyView<'_>>],
) -> Result<()> {
    solver.run_with(op, flags, tolerance, views)
}

/// A solver on `device` for matrices of any size.
pub fn solver<T: Field>(size: ops::Dims, device: &Device) -> Result<Solver<T>> {
    Solver::with_kernel(size, device, None)
}
