//! Cholesky's factorisation A = L Lᴴ of a symmetric or Hermitian positive definite matrix.
//!
//! `factor` has the factorisation and what follows from it directly, `inverse` the inverse, and
//! `kernel` the batch kernels. docs/cholesky.md states the arithmetic.

mod factor;
mod inverse;
mod kernel;

pub(crate) use kernel::kernels;
