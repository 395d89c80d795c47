//! The typed operations, method by method. Each hands its views to the one entry that runs any
//! operation.

mod lu;

#[cfg(feature = "band")]
mod band;
#[cfg(feature = "cholesky")]
mod cholesky;
#[cfg(feature = "eigh")]
mod eigh;
#[cfg(feature = "lstsq")]
mod lstsq;
#[cfg(feature = "qr")]
mod qr;
#[cfg(feature = "svd")]
mod svd;
#[cfg(any(feature = "cholesky", feature = "eigh"))]
mod triangle;

#[cfg(any(feature = "cholesky", feature = "eigh"))]
pub use triangle::Triangle;
