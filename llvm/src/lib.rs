//! A typed kernel builder over LLVM, and the driver that compiles kernels into a bundle.
//!
//! A kernel is the program of one lane, written as a Rust closure that runs at build time. A Rust
//! `for` or `if` acts during generation; [`Builder::repeat`] and [`Builder::when`] act on the
//! device.
//!
//! ```
//! use lanesolve_llvm::{Block, Kernel, Target};
//!
//! let axpy = Kernel::new("axpy", Block::vector::<f64>(128), |k| {
//!     let (len, a) = (k.param::<i64>("len"), k.param::<f64>("a"));
//!     let (x, y) = (k.pointer::<f64>("x"), k.pointer::<f64>("y"));
//!     let i = k.grid_lane();
//!     k.when(i.lt(len), || y.at(i).store(a.fma(x.at(i).load(), y.at(i).load())));
//! });
//! let ptx = axpy.compile(Target::named("sm_70")?)?;
//! assert!(String::from_utf8_lossy(ptx.code()).contains("fma.rn.f64"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A build script passes its kernels to [`embed`]. A misused builder panics at the caller's line.
//! This crate is the only user of LLVM, and knows nothing of LU.

mod builder;
mod bundle;
mod code_object;
mod export;
#[doc(hidden)]
pub mod internals;
mod ir;
mod kernel;
mod lanes;
mod machine;
mod ptx;

pub use builder::{
    Argument, Builder, Callback, Int, Number, Operand, Ptr, Real, Scalar, Value, Var,
};
pub use bundle::{Bundle, Compiled, Error, Library, embed};
pub use export::Export;
pub use kernel::{Block, Kernel};
pub use lanes::{Barrier, LaneGroup, Member, amdgcn, nvptx};
pub use lanesolve_abi::{Fault, Reduction, Refusal, Target, TargetError, internals::Arch};
