//! LU with partial pivoting for band matrices (Golub and Van Loan, section 4.3). One lane takes a
//! whole system on every target, since a narrow band has little to share out.
//!
//! `state` is one system. `general` has the elimination for any bandwidths, and `update` its inner
//! loops. `tridiagonal` gives the same bits for its case, and keeps what each step hands to the next in
//! registers. `noise` checks the pivots, and `kernel` has the batch kernels.

mod general;
mod kernel;
mod noise;
mod state;
mod tridiagonal;
mod update;

pub(crate) use kernel::kernels;
