//! The subcommands that take a batch from files to files: the arguments of each, and its [`Job`].

mod spectral;

use std::path::PathBuf;

use clap::{Args, Subcommand};
use lanesolve::internals::ops::{Flags, Op, Role};

use crate::job::{Files, Job};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Solve A X = B for each system
    Solve {
        #[command(flatten)]
        inverse: Inverse,
        /// The right-hand sides: vectors (..., n), matrices (..., n, k), or one vector for all
        b: PathBuf,
        /// Solve with the transpose of each matrix
        #[arg(long)]
        transpose: bool,
        /// Solve with the conjugate transpose of each matrix
        #[arg(long, conflicts_with = "transpose")]
        adjoint: bool,
    },
    /// Invert each matrix
    Inv(Inverse),
    /// Compute each determinant
    Det(Lu),
    /// Compute the sign and the natural logarithm of each determinant, which do not overflow
    Slogdet(Lu),
    /// Compute each reciprocal condition number, in the 1-norm
    Rcond(Lu),
    /// Solve A X = B for each band or tridiagonal matrix
    ///
    /// A holds the bands, of shape (..., diagonals, n), and not the full matrices. The highest diagonal
    /// comes first, and each entry stays in its column, as in SciPy's solve_banded.
    SolveBanded(Banded),
    /// Compute the Cholesky factor of each positive definite matrix
    Cholesky(Definite),
    /// Solve A X = B for each positive definite matrix
    CholeskySolve {
        #[command(flatten)]
        definite: Definite,
        /// The right-hand sides, as for `solve`
        b: PathBuf,
    },
    /// Invert each positive definite matrix
    CholeskyInv(Definite),
    /// Compute the natural logarithm of the determinant of each positive definite matrix
    CholeskyLogdet(Definite),
    /// Factor each matrix as Q R; the result is R
    Qr(Qr),
    /// Find the X of least norm that minimises A X - B, for each system
    Lstsq(LeastSquares),
    /// Compute the eigenvalues of each symmetric or Hermitian matrix, in ascending order
    Eigh(spectral::Eigh),
    /// Compute the singular values of each matrix, in descending order
    Svd(spectral::Svd),
    /// Compute the pseudo-inverse of each matrix
    Pinv(spectral::Pinv),
    /// Compute the rotation Q of each matrix A = Q P
    Polar(spectral::Polar),
}

impl Command {
    pub(crate) fn job(&self) -> Job<'_> {
        match self {
            Self::Solve { inverse, b, transpose, adjoint } => {
                let op = match (transpose, adjoint) {
                    (true, _) => Op::SolveTransposed,
                    (_, true) => Op::SolveAdjoint,
                    _ => Op::Solve,
                };
                Job { b: Some(b), ..inverse.job("solve", op) }
            }
            Self::Inv(inverse) => inverse.job("inv", Op::Inverse),
            Self::Det(lu) => lu.job("det", Op::Determinant),
            Self::Slogdet(lu) => lu.job("slogdet", Op::LogDeterminant),
            Self::Rcond(lu) => lu.job("rcond", Op::Rcond),
            Self::SolveBanded(it) => it.job(),
            Self::Cholesky(it) => it.job("cholesky", Op::CholeskyFactor),
            Self::CholeskySolve { definite, b } => {
                Job { b: Some(b), ..definite.job("cholesky-solve", Op::CholeskySolve) }
            }
            Self::CholeskyInv(it) => it.job("cholesky-inv", Op::CholeskyInverse),
            Self::CholeskyLogdet(it) => it.job("cholesky-logdet", Op::CholeskyLogDeterminant),
            Self::Qr(it) => it.job(),
            Self::Lstsq(it) => it.job(),
            Self::Eigh(it) => it.job(),
            Self::Svd(it) => it.job(),
            Self::Pinv(it) => it.job(),
            Self::Polar(it) => it.job(),
        }
    }
}

#[derive(Args)]
pub(crate) struct Lu {
    #[command(flatten)]
    files: Files,
    /// Scale the rows by powers of two first, for equations in very different units
    #[arg(long)]
    equilibrate: bool,
    /// Count a numerically singular system as failed, with the status n + 1
    #[arg(long)]
    strict: bool,
}

impl Lu {
    fn job(&self, name: &'static str, op: Op) -> Job<'_> {
        let flags = Flags::CHECK_PIVOTS | flag(Flags::EQUILIBRATE, self.equilibrate);
        Job { flags, strict: self.strict, ..Job::new(name, op, &self.files) }
    }
}

#[derive(Args)]
pub(crate) struct Inverse {
    #[command(flatten)]
    lu: Lu,
    /// Check each result, and warn of large backward errors and ill-conditioned systems
    #[arg(long)]
    verify: bool,
}

impl Inverse {
    fn job(&self, name: &'static str, op: Op) -> Job<'_> {
        Job { verify: self.verify, ..self.lu.job(name, op) }
    }
}

/// The arguments of a method for symmetric and Hermitian matrices.
#[derive(Args)]
pub(crate) struct Hermitian {
    #[command(flatten)]
    files: Files,
    /// Use the upper triangle of each matrix instead of the lower
    #[arg(long)]
    upper: bool,
}

impl Hermitian {
    fn job(&self, name: &'static str, op: Op) -> Job<'_> {
        Job { flags: flag(Flags::UPPER, self.upper), ..Job::new(name, op, &self.files) }
    }
}

#[derive(Args)]
pub(crate) struct Definite {
    #[command(flatten)]
    hermitian: Hermitian,
    /// Count a numerically singular system as failed, with the status n + 1
    #[arg(long)]
    strict: bool,
}

impl Definite {
    fn job(&self, name: &'static str, op: Op) -> Job<'_> {
        let job = self.hermitian.job(name, op);
        let flags = job.flags | Flags::CHECK_PIVOTS;
        Job { flags, strict: self.strict, failure: "not positive definite", ..job }
    }
}

/// The arguments of a method for matrices of any shape.
#[derive(Args)]
pub(crate) struct Rectangular {
    #[command(flatten)]
    files: Files,
    /// The rows of each matrix, where a text holds several one below the other
    #[arg(long, value_name = "M", value_parser = clap::value_parser!(u16).range(1..))]
    rows: Option<u16>,
}

impl Rectangular {
    fn job(&self, name: &'static str, op: Op) -> Job<'_> {
        Job { rows: self.rows.map(usize::from), ..Job::new(name, op, &self.files) }
    }
}

#[derive(Args)]
pub(crate) struct Banded {
    #[command(flatten)]
    band: Rectangular,
    /// The right-hand sides, as for `solve`
    b: PathBuf,
    /// The diagonals below the main one [default: as many as above it]
    #[arg(long, value_name = "L")]
    lower: Option<usize>,
    /// Count a numerically singular system as failed, with the status n + 1
    #[arg(long)]
    strict: bool,
}

impl Banded {
    fn job(&self) -> Job<'_> {
        Job {
            b: Some(&self.b),
            lower: self.lower,
            flags: Flags::CHECK_PIVOTS,
            strict: self.strict,
            ..self.band.job("solve-banded", Op::BandSolve)
        }
    }
}

#[derive(Args)]
pub(crate) struct Qr {
    #[command(flatten)]
    rectangular: Rectangular,
    /// Write Q here
    #[arg(long, value_name = "FILE")]
    q: Option<PathBuf>,
    /// Make Q square, and give R as many rows as A
    #[arg(long, requires = "q")]
    complete: bool,
    /// Give LAPACK's packed form as the result, and write its scalar factors here
    #[arg(long, value_name = "FILE", conflicts_with = "q")]
    tau: Option<PathBuf>,
}

impl Qr {
    fn job(&self) -> Job<'_> {
        let op = match (&self.q, &self.tau) {
            (Some(_), _) if self.complete => Op::QrComplete,
            (Some(_), _) => Op::Qr,
            (None, Some(_)) => Op::QrPacked,
            (None, None) => Op::QrTriangle,
        };
        let further = vec![(Role::Y, self.tau.as_deref()), (Role::Z, self.q.as_deref())];
        Job { further, ..self.rectangular.job("qr", op) }
    }
}

#[derive(Args)]
pub(crate) struct LeastSquares {
    #[command(flatten)]
    rectangular: Rectangular,
    /// The right-hand sides: vectors (..., m), matrices (..., m, k), or one vector for all
    b: PathBuf,
    /// Write the sum of squares of each column of A X - B here
    #[arg(long, value_name = "FILE")]
    residuals: Option<PathBuf>,
    /// Write each matrix's rank here
    #[arg(long, value_name = "FILE")]
    rank: Option<PathBuf>,
    /// Count singular values up to this times the largest as zero [default: eps * max(m, n)]
    #[arg(long, value_name = "T", allow_negative_numbers = true)]
    tolerance: Option<f64>,
}

impl LeastSquares {
    fn job(&self) -> Job<'_> {
        Job {
            b: Some(&self.b),
            further: vec![
                (Role::Y, self.residuals.as_deref()),
                (Role::Pivots, self.rank.as_deref()),
            ],
            tolerance: self.tolerance.unwrap_or(0.0),
            failure: "not converged",
            ..self.rectangular.job("lstsq", Op::LeastSquares)
        }
    }
}

fn flag(flag: Flags, is_given: bool) -> Flags {
    if is_given { flag } else { Flags::empty() }
}
