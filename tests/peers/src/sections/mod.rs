//! The sections of the benchmark: who meets whom, at which orders, and the target of each ratio.
//!
//! To add one, write a file here with a function from a [`Bench`] to its tables, name it in
//! [`Section`], and call it in [`run`]. `reuse.rs` is a model. It has contestants of its own, which
//! [`take_turns`](crate::contest::take_turns), and C++ rivals in `cpp/reuse.cpp`, which
//! [`Peers::cpp`](crate::peers::Peers::cpp) compiles when the section first runs. For a method other than
//! real LU, a [`Rivalry`](crate::rivalry::Rivalry) does all that, as in `methods.rs`.

mod band;
pub mod calls;
pub mod files;
mod methods;
mod mkl;
mod qr;
mod reuse;
pub mod solve;
mod spectral;
pub mod variants;

use anyhow::Result;

use crate::Real;
use crate::bench::Bench;
use crate::memory::Family;
use crate::options::Section;
use crate::report::Table;

pub fn run<T: Real>(section: Section, bench: &mut Bench<T>) -> Result<Vec<Table>> {
    match section {
        Section::Solve => solve::solve(bench, Family::Random),
        Section::Dominant => solve::solve(bench, Family::Dominant),
        Section::Cliffs => solve::cliffs(bench),
        Section::Large => solve::large(bench),
        Section::Operations => solve::operations(bench),
        Section::Layouts => variants::layouts(bench),
        Section::Threads => variants::threads(bench),
        Section::Flat => variants::flat(bench),
        Section::Options => variants::options(bench),
        Section::Single => calls::single(bench),
        Section::Calls => calls::small(bench),
        Section::Reuse => reuse::tables(bench),
        Section::Mkl => mkl::tables(bench),
        Section::Band => band::tables(bench),
        Section::Cholesky => methods::cholesky(bench),
        Section::Complex => methods::complex(bench),
        Section::Spectral => spectral::tables(bench),
        Section::Qr => qr::tables(bench),
        Section::Files => unreachable!("it does not depend on the type"),
    }
}
