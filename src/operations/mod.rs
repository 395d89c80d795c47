//! The typed operations, method by method. Each hands its views to the one entry that runs any
//! operation.

mod lu;

#[cfg(feature = "band")]
mod band;
#[cfg(feature = "cholesky")]
mod cholesky;
#[cfg(feature = "lstsq")]
mod lstsq;
#[cfg(feature = "qr")]
mod qr;
#[cfg(feature = "cholesky")]
mod triangle;

#[cfg(feature = "cholesky")]
pub use triangle::Triangle;
