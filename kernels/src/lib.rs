//! LU with partial pivoting, as building blocks for kernels, and the catalogue of batch kernels
//! that lanesolve ships.
//!
//! [`Lu`] works on one system, for one lane or a lane group. It never asks where in the launch it
//! is, so it can be called inside any kernel:
//!
//! ```
//! use lanesolve_kernels::{Lu, Schedule, Vector};
//! use lanesolve_llvm::{Block, Kernel, Target};
//!
//! let kernel = Kernel::new("hilbert", Block::vector::<f64>(64), |k| {
//!     let lu = Lu::<f64>::alone(k, Schedule::in_registers(3, 3), 3);
//!     let b = Vector::new(k.private(3), 1);
//!     for i in 0..3 {
//!         (0..3).for_each(|j| lu.matrix().set(i, j, 1.0 / f64::from(i + j + 1)));
//!         b.set(i, k.grid_lane().cast());
//!     }
//!     lu.factor().substitute(b);
//!     k.pointer::<f64>("x").at(k.grid_lane()).store(b.get(0));
//! });
//! kernel.compile(Target::named("gfx942")?)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The modules read from the bottom up. `arithmetic`, `entry`, `matrix` and `schedule` are the
//! vocabulary. `team` deals a method's loops to lanes, `tile` carries out the steps of real LU under
//! each of its schedules, and `batch` moves systems between memory and the chip. `lu`, `cholesky` and
//! the other methods are the mathematics. No module names a vendor's intrinsic.

#![forbid(unsafe_code)]

mod arithmetic;
mod band;
mod batch;
mod catalogue;
mod cholesky;
mod device;
mod division;
mod entry;
mod exchange;
mod householder;
mod jacobi;
mod loops;
mod lstsq;
mod lu;
mod matrix;
mod qr;
mod schedule;
mod scientific;
mod sizes;
mod spectral;
mod team;
mod tile;
mod triangular;

pub use lu::{Factors, Lu};
pub use matrix::{Matrix, Vector};
pub use schedule::Schedule;

/// What lanesolve's own build needs beyond the public API. It may change in any release.
#[doc(hidden)]
pub mod internals {
    pub use crate::catalogue::{bundle, catalogue};
    pub use crate::device::DeviceLibrary;
    pub use crate::sizes::{Sizes, SizesError};
}
