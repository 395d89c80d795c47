//! What the kernel generator and the runtime must agree on: the targets, the refusals, the
//! descriptors of images and kernels, and the faults that a kernel can report.
//!
//! This crate holds data only. It knows nothing of LLVM, of drivers or of LU. What passes only
//! between lanesolve's own crates is in the module `internals`, which may change in any release.

#![deny(unsafe_code)]

mod fault;
mod image;
#[doc(hidden)]
pub mod internals;
mod reduction;
mod refusal;
mod target;

pub use fault::Fault;
pub use image::{Bundle, Image, Kernel};
pub use reduction::Reduction;
pub use refusal::{Refusal, TargetError};
pub use target::Target;
