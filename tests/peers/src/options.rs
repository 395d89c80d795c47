//! The options of `cargo xtask bench`. xtask compiles this file too, so that it can answer
//! `--help` and refuse a mistake before anything is built.

use std::path::PathBuf;

use clap::{ValueEnum, value_parser};

/// Measures the CPU path against Eigen, OpenBLAS, nalgebra, faer and a textbook loop
#[derive(clap::Parser)]
pub(crate) struct Options {
    /// What to measure
    #[arg(
        long,
        value_name = "LIST",
        value_delimiter = ',',
        default_value = "solve,dominant,calls,single,reuse,mkl,cliffs,large,operations,layouts,threads,flat,options,qr"
    )]
    pub(crate) sections: Vec<Section>,
    /// Only these of each section's orders n
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = value_parser!(u16).range(1..=4096))]
    pub(crate) sizes: Vec<u16>,
    /// The types to solve in
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = "f64,f32")]
    pub(crate) types: Vec<Type>,
    /// The rounds of each contest, of which the median counts
    #[arg(long, value_name = "N", default_value_t = 41, value_parser = value_parser!(u16).range(1..))]
    pub(crate) rounds: u16,
    /// The memory that each operand cycles through; make it several times the largest cache
    #[arg(long, value_name = "MIB", default_value_t = 128, value_parser = value_parser!(u16).range(64..))]
    pub(crate) pool: u16,
    /// Where to write bench.json, bench.md and bench.svg [default: target/bench]
    #[arg(long, value_name = "DIR")]
    pub(crate) out: Option<PathBuf>,
    /// Races an earlier build instead of the peers: a checkout of lanesolve, or its liblanesolve.so
    #[arg(long, value_name = "PATH")]
    pub(crate) against: Option<PathBuf>,
    /// Fails if a target is missed
    #[arg(long)]
    pub(crate) strict: bool,
}

impl Options {
    pub(crate) fn wants(&self, n: usize) -> bool {
        self.sizes.is_empty() || self.sizes.contains(&(n as u16))
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Section {
    /// One right-hand side and random matrices, against every peer
    Solve,
    /// The same with diagonally dominant matrices, which need no row exchange
    Dominant,
    /// Calls from C on 256 and on 8 systems in cache, against every peer
    Calls,
    /// Two factorisations and 30 substitutions, against Eigen and against the inverse
    Reuse,
    /// One right-hand side against MKL's batch and compact routines, if pkg-config finds MKL
    Mkl,
    /// Each n to 64 against n + 1
    Cliffs,
    /// n from 65 to 256, against OpenBLAS
    Large,
    /// Factor, substitute, inverse and six right-hand sides, against every peer
    Operations,
    /// Column-major and struct of arrays, against row-major
    Layouts,
    /// Two threads against one
    Threads,
    /// A call on one 3 x 3 system from Rust and from C, and its allocations
    Single,
    /// Batches of 10^5 to 10^7 systems
    Flat,
    /// The check of the pivots and equilibration, against a call without them
    Options,
    /// Tridiagonal and band solves, against LAPACK and Thomas's algorithm
    Band,
    /// A solve by Cholesky, against Eigen, OpenBLAS and a textbook loop
    Cholesky,
    /// The same for complex LU
    Complex,
    /// Eigenvectors and the SVD in f64, against Eigen, its closed form, LAPACK and faer
    Spectral,
    /// The QR factorisation and least squares, against Eigen, OpenBLAS and a textbook loop
    Qr,
    /// The command line on a 1 GB .npy file, against NumPy
    Files,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Type {
    F64,
    F32,
}
