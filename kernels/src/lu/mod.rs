//! LU with partial pivoting, P A = L U, and the operations that are built on it.
//!
//! The algorithms are those of Golub and Van Loan, *Matrix Computations*, 4th edition, chapter 3.
//!
//! This code runs at build time, and writes a kernel: `builder.when(condition, body)` emits a branch,
//! and arithmetic on a `Value` emits an instruction. k is always the number of a step.
//!
//! | File | Holds |
//! |---|---|
//! | `state` | [`Lu`] and [`Factors`]: one system, its arrays and its status |
//! | `factor` | Gaussian elimination |
//! | `solve` | forward and back substitution |
//! | `determinant`, `condition` | what else the factors tell |
//! | `noise`, `equilibrate` | the two options of a call |
//! | `kernel` | the bodies of the batch kernels |
//! | `catalogue` | which kernels each target gets, and their schedules |
//! | `complex` | all of that for complex numbers |

mod catalogue;
mod complex;
mod condition;
mod determinant;
mod equilibrate;
mod factor;
mod kernel;
mod noise;
mod solve;
mod state;

pub(crate) use catalogue::kernels;
pub use state::{Factors, Lu};
