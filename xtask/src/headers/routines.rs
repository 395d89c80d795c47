//! The generic subroutines of the Fortran module. A row names one and its operation, and the table
//! of operations supplies the arguments.

use lanesolve_ops::Op::{self, *};
use lanesolve_ops::Scalar;

const ALL: &[Scalar] = &Scalar::ALL;

/// Every operation needs a row. Rows with one name make one generic, and must be neighbours.
#[rustfmt::skip]
pub(super) const ROUTINES: &[Routine] = &[
    row("gesv", ALL, &[Solve, SolveTransposed, SolveAdjoint], "Solves A X = B. X overwrites b."),
    row("getrf", ALL, &[Factor], "Factors P A = L U. The factors overwrite a."),
    row("getrs", ALL, &[Substitute, SubstituteTransposed, SubstituteAdjoint],
        "Solves A X = B with the results of lanesolve_getrf. X overwrites b."),
    row("geinv", ALL, &[Inverse], "Overwrites a with its inverse."),
    row("gedet", ALL, &[Determinant], "Finds det A."),
    row("gelogdet", ALL, &[LogDeterminant], "Finds the sign of det A, and then log(abs(det A))."),
    row("gecon", ALL, &[Rcond], "Finds the reciprocal condition number in the 1-norm, from A."),
    row("posv", ALL, &[CholeskySolve], "Solves A X = B for a positive definite A. X overwrites b."),
    row("potrf", ALL, &[CholeskyFactor], "Factors A = L L^H. The factor overwrites a."),
    row("potrs", ALL, &[CholeskySubstitute], "Solves A X = B with the factor of lanesolve_potrf."),
    row("poinv", ALL, &[CholeskyInverse], "Overwrites a positive definite a with its inverse."),
    row("pologdet", ALL, &[CholeskyLogDeterminant], "Finds log(det A) for a positive definite A."),
    row("geqrf", ALL, &[QrPacked], "Factors A = Q R. R and the reflections overwrite a."),
    row("qr", ALL, &[Qr], "Factors A = Q R, where Q has min(m, n) columns."),
    row("qr", ALL, &[QrTriangle], "Without q, it finds only R."),
    row("qr_complete", ALL, &[QrComplete], "Factors A = Q R, where Q is square."),
    Routine { numbers: &["tolerance"],
        ..row("gelsd", ALL, &[LeastSquares], "Finds the X of least norm that minimises A X - B.") },
    Routine { leading: &["lower"],
        ..row("gbsv", ALL, &[BandSolve], "Solves A X = B for a band. X overwrites b.") },
    Routine { leading: &["lower"],
        ..row("gbtrf", ALL, &[BandFactor], "Factors a band, which has room for the fill, in place.") },
    Routine { leading: &["lower"],
        ..row("gbtrs", ALL, &[BandSubstitute], "Solves A X = B with the factors of a band.") },
    row("gtsv", ALL, &[TridiagonalSolve], "Solves A X = B for a tridiagonal A. X overwrites b."),
    row("gttrf", ALL, &[TridiagonalFactor], "Factors a tridiagonal A, for lanesolve_gbtrs."),
    row("heev", ALL, &[Eigh], "Finds the eigenvalues and vectors of a symmetric or Hermitian A."),
    row("heev", ALL, &[Eigvalsh], "Without the argument vectors, finds only the values."),
    row("gesvd", ALL, &[Svd], "Factors A = U S V^H, with a pair of vectors for each value."),
    row("gesvd", ALL, &[Svdvals], "Without the arguments u and vh, finds only the values."),
    row("gesvd_full", ALL, &[SvdFull], "Factors A = U S V^H, with square U and V."),
    Routine { numbers: &["tolerance"], ..row("gepinv", ALL, &[Pinv], "Finds the pseudo-inverse.") },
    row("gepolar", ALL, &[Polar], "Factors A = Q P, into a rotation and a stretch."),
];

pub(super) struct Routine {
    /// What follows `lanesolve_`. It is LAPACK's name, where LAPACK has the routine.
    pub(super) name: &'static str,
    pub(super) scalars: &'static [Scalar],
    /// One operation, or the three that the argument `trans` chooses with N, T and C.
    pub(super) ops: &'static [Op],
    pub(super) about: &'static str,
    /// The members of `lanesolve_options` that it takes by keyword, besides the mask and the
    /// operation's flags.
    pub(super) numbers: &'static [&'static str],
    /// Those that have no default, and come before the arrays.
    pub(super) leading: &'static [&'static str],
}

const fn row(
    name: &'static str,
    scalars: &'static [Scalar],
    ops: &'static [Op],
    about: &'static str,
) -> Routine {
    Routine { name, scalars, ops, about, numbers: &[], leading: &[] }
}
