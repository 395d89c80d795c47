//! Least squares: the x of least norm among those that minimise ‖A x - b‖.
//!
//! A, or Aᴴ if A is wide, is factored as Q R. That leaves a square problem with the triangle R, or
//! Rᴴ. `triangle` solves it by substitution if it can prove that the rank is full, and `deficient`
//! by the singular value decomposition otherwise. `scaling` keeps all their squares in range, and
//! `kernel` has the batch kernels. docs/least-squares.md states the contract.

mod deficient;
mod kernel;
mod scaling;
mod triangle;

pub(crate) use kernel::kernels;
