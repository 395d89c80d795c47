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
//! This crate names no vendor's intrinsic. The catalogue and the device library's generator serve
//! lanesolve's own build: they are hidden, and may change in any release.

#![forbid(unsafe_code)]

mod batch;
mod catalogue;
mod device;
mod lu;
mod matrix;
mod schedule;
mod sizes;

pub use catalogue::{bundle, catalogue};
pub use device::DeviceLibrary;
pub use lu::{Factors, Lu};
pub use matrix::{Matrix, Vector};
pub use schedule::Schedule;
pub use sizes::{Sizes, SizesError};

/// A row, a column or a count of them.
type Index<'k> = lanesolve_llvm::Value<'k, i32>;

/// The largest order of a system.
const MAX_N: u32 = 256;
