//! The arguments of the subcommands for eigenvalues and singular values. Vectors are only computed
//! if there is a file for them.

use std::path::PathBuf;

use clap::{ArgGroup, Args};
use lanesolve::internals::ops::{Flags, Op, Role};

use super::{Hermitian, Rectangular, flag};
use crate::job::Job;

const FAILURE: &str = "not converged";

#[derive(Args)]
pub(crate) struct Eigh {
    #[command(flatten)]
    hermitian: Hermitian,
    /// Write the eigenvectors here, as columns
    #[arg(long, value_name = "V.npy")]
    vectors: Option<PathBuf>,
}

impl Eigh {
    pub(super) fn job(&self) -> Job<'_> {
        let op = if self.vectors.is_some() { Op::Eigh } else { Op::Eigvalsh };
        let further = vec![(Role::Y, self.vectors.as_deref())];
        Job { further, failure: FAILURE, ..self.hermitian.job("eigh", op) }
    }
}

#[derive(Args)]
#[command(group(ArgGroup::new("vectors").args(["u", "vh"]).multiple(true)))]
pub(crate) struct Svd {
    #[command(flatten)]
    rectangular: Rectangular,
    /// Write the left singular vectors here, as columns
    #[arg(long, value_name = "U.npy")]
    u: Option<PathBuf>,
    /// Write the conjugates of the right singular vectors here, as rows
    #[arg(long, value_name = "VH.npy")]
    vh: Option<PathBuf>,
    /// Complete the vectors, so that U and V are square
    #[arg(long, requires = "vectors")]
    full: bool,
}

impl Svd {
    pub(super) fn job(&self) -> Job<'_> {
        let op = match (&self.u, &self.vh) {
            (None, None) => Op::Svdvals,
            _ if self.full => Op::SvdFull,
            _ => Op::Svd,
        };
        let further = vec![(Role::Y, self.u.as_deref()), (Role::Z, self.vh.as_deref())];
        Job { further, failure: FAILURE, ..self.rectangular.job("svd", op) }
    }
}

#[derive(Args)]
pub(crate) struct Pinv {
    #[command(flatten)]
    rectangular: Rectangular,
    /// Count singular values up to this times the largest as zero [default: max(m, n) epsilons]
    #[arg(long, value_name = "T", allow_negative_numbers = true)]
    tolerance: Option<f64>,
}

impl Pinv {
    pub(super) fn job(&self) -> Job<'_> {
        let tolerance = self.tolerance.unwrap_or_default();
        Job { tolerance, failure: FAILURE, ..self.rectangular.job("pinv", Op::Pinv) }
    }
}

#[derive(Args)]
pub(crate) struct Polar {
    #[command(flatten)]
    rectangular: Rectangular,
    /// Write the symmetric or Hermitian factor P here
    #[arg(long, value_name = "P.npy")]
    stretch: Option<PathBuf>,
    /// Give each Q the determinant 1, even where that of A is negative
    #[arg(long)]
    proper: bool,
}

impl Polar {
    pub(super) fn job(&self) -> Job<'_> {
        let (further, flags) =
            (vec![(Role::Y, self.stretch.as_deref())], flag(Flags::PROPER, self.proper));
        Job { further, flags, failure: FAILURE, ..self.rectangular.job("polar", Op::Polar) }
    }
}
