//! What lanesolve can compute, as data that the kernel generator and the library share.
//!
//! Each [`Op`] lists its operands and their shapes. The checks of a call's views, the staging
//! through a GPU, the arguments of a launch and the conformance cases all follow from that list.
//!
//! This crate only passes between lanesolve's own crates, and may change in any release.

#![forbid(unsafe_code)]

mod flags;
mod kernel;
pub mod list;
mod operand;
mod scalar;
mod sizes;
mod table;

pub use flags::Flags;
pub use kernel::{Key, Param, Stride};
pub use operand::{Access, Operand, Role};
pub use scalar::Scalar;
pub use sizes::{Dims, Extent, Limits};
pub use table::{Method, Op};
