//! Does an operation's one-time work ahead of its first call.

use lanesolve_ops::Op;
use lanesolve_runtime::Stream;

use crate::{Field, Result, Solver};

/// An operation to [`prepare`](Solver::prepare). Each stands for the solver's method of that name,
/// and for its `_in_place` form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the methods say what they do")]
pub enum Operation {
    Solve,
    SolveTransposed,
    Factor,
    Substitute,
    SubstituteTransposed,
    Inverse,
    Determinant,
    LogDeterminant,
    Rcond,
    SolveAdjoint,
    SubstituteAdjoint,
    Cholesky,
    CholeskySolve,
    CholeskySubstitute,
    CholeskyInverse,
    CholeskyLogDeterminant,
    BandSolve,
    BandFactor,
    BandSubstitute,
    TridiagonalSolve,
    TridiagonalFactor,
    Qr,
    QrComplete,
    QrTriangle,
    QrPacked,
    LeastSquares,
    Eigh,
    Eigvalsh,
    Svd,
    SvdFull,
    Svdvals,
    Pinv,
    Polar,
}

impl<T: Field> Solver<T, &Stream> {
    /// Loads the kernel and reserves the memory that `operation` needs on the stream's device, for
    /// up to `systems` systems. `nrhs` is the number of right-hand sides, if it has any.
    ///
    /// After this, calls of that operation on device memory, masked or not, can be captured into a CUDA or HIP
    /// graph, on any stream of the device. The graph uses the solver's kernels and memory, so keep
    /// the solver for as long as the graph is replayed.
    ///
    /// ```
    /// # use lanesolve::{Operation, Solver};
    /// let device = lanesolve::open("auto")?;
    /// let (solver, stream) = (Solver::<f64>::with_device(100, &device)?, device.stream()?);
    /// solver.on(&stream).prepare(Operation::Solve, 5000, 1)?;
    /// # Ok::<(), lanesolve::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the stream is being captured already, or the device lacks the kernel or the memory.
    pub fn prepare(&self, operation: Operation, systems: usize, nrhs: usize) -> Result<()> {
        let op = match operation {
            Operation::Solve => Op::Solve,
            Operation::SolveTransposed => Op::SolveTransposed,
            Operation::Factor => Op::Factor,
            Operation::Substitute => Op::Substitute,
            Operation::SubstituteTransposed => Op::SubstituteTransposed,
            Operation::Inverse => Op::Inverse,
            Operation::Determinant => Op::Determinant,
            Operation::LogDeterminant => Op::LogDeterminant,
            Operation::Rcond => Op::Rcond,
            Operation::SolveAdjoint => Op::SolveAdjoint,
            Operation::SubstituteAdjoint => Op::SubstituteAdjoint,
            Operation::Cholesky => Op::CholeskyFactor,
            Operation::CholeskySolve => Op::CholeskySolve,
            Operation::CholeskySubstitute => Op::CholeskySubstitute,
            Operation::CholeskyInverse => Op::CholeskyInverse,
            Operation::CholeskyLogDeterminant => Op::CholeskyLogDeterminant,
            Operation::BandSolve => Op::BandSolve,
            Operation::BandFactor => Op::BandFactor,
            Operation::BandSubstitute => Op::BandSubstitute,
            Operation::TridiagonalSolve => Op::TridiagonalSolve,
            Operation::TridiagonalFactor => Op::TridiagonalFactor,
            Operation::Qr => Op::Qr,
            Operation::QrComplete => Op::QrComplete,
            Operation::QrTriangle => Op::QrTriangle,
            Operation::QrPacked => Op::QrPacked,
            Operation::LeastSquares => Op::LeastSquares,
            Operation::Eigh => Op::Eigh,
            Operation::Eigvalsh => Op::Eigvalsh,
            Operation::Svd => Op::Svd,
            Operation::SvdFull => Op::SvdFull,
            Operation::Svdvals => Op::Svdvals,
            Operation::Pinv => Op::Pinv,
            Operation::Polar => Op::Polar,
        };
        self.dispatcher.prepare(op, self.dispatcher.settings.flags, systems, nrhs, self.timing)
    }
}
