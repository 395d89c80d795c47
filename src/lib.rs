//! Linear algebra on huge batches of small matrices, on CPUs, NVIDIA and AMD GPUs: LU, Cholesky,
//! QR, least squares, eigenvalues, singular values and band systems. The results have the same bits
//! on every device, in every layout.
//!
//! ```
//! // Two 2 x 2 systems, one after the other, by rows.
//! let a = [2.0, 1.0, 1.0, 3.0, 0.0, 2.0, 4.0, 0.0];
//! let b = [4.0, 7.0, 6.0, 8.0];
//!
//! let solver = lanesolve::Solver::new(2)?;
//! let (mut x, mut status) = ([0.0; 4], [0; 2]);
//! solver.solve(&a, &b, &mut x, &mut status)?;
//!
//! assert_eq!((x, status), ([1.0, 2.0, 2.0, 3.0], [0, 0]));
//! # Ok::<(), lanesolve::Error>(())
//! ```
//!
//! A [`Solver`] has the operations. A [`Layout`] describes data that is not packed, and a [`View`]
//! or [`ViewMut`] applies it to a slice or a device's [`Buffer`]. [`Solver::on`] puts calls on a
//! [`Stream`].
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `cli` (default) | the command line and its dependencies; a library user turns it off |
//! | `complex` (default) | the kernels for [`Complex`] numbers |
//! | `cholesky` (default) | Cholesky's factorisation |
//! | `qr` (default) | the QR factorisation |
//! | `lstsq` (default) | least squares |
//! | `band` (default) | band and tridiagonal systems |
//! | `eigh` (default) | the eigenvalues and eigenvectors of Hermitian matrices |
//! | `svd` (default) | singular values and vectors, the pseudo-inverse and the polar decomposition |
//! | `ndarray` | views of arrays whose first axis is the batch |
//! | `nalgebra` | views of slices of fixed-size matrices, and of any single matrix |
//! | `capi` | the exports of `lanesolve.h`, for building the C libraries |

mod call;
#[cfg(any(test, feature = "capi"))]
mod capi;
mod catalogue;
#[cfg(feature = "cli")]
mod conformance;
mod dispatch;
mod engine;
mod error;
mod factor_layouts;
mod field;
#[doc(hidden)]
pub mod internals;
mod interop;
mod launch;
mod layout;
mod mask;
mod offload;
mod operand;
mod operations;
mod pipeline;
mod placement;
mod prepare;
mod repack;
mod scratch;
mod settings;
mod solver;
mod stage;
mod summary;
mod tally;
mod untyped;
mod view;

pub use lanesolve_runtime as runtime;
pub use lanesolve_runtime::{Buffer, Device, Span, SpanMut, Stream};
pub use num_complex::Complex;

pub use error::{Error, Result};
pub use field::{Field, Scalar};
pub use layout::Layout;
#[cfg(any(feature = "cholesky", feature = "eigh"))]
pub use operations::Triangle;
pub use placement::{Options, open};
pub use prepare::Operation;
pub use solver::{Blocking, Masked, Solver, Timing};
pub use tally::Summary;
pub use view::{View, ViewMut};

/// The largest order n of a system, unless it is a band.
pub const MAX_ORDER: usize = 256;

#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
#[doc = include_str!("../docs/masks.md")]
struct Manual;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
