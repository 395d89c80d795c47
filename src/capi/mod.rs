//! The C API. `cargo xtask headers` generates `include/lanesolve.h` and `include/lanesolve.f90`
//! from these files, so the doc comments of the exports are written for C programmers.
//!
//! The safety conditions of every export are the header's: each pointer is null, or valid for
//! what the header says of it. No panic leaves an export.

mod device;
mod factor_layouts;
mod failure;
mod operations;
mod options;
mod overlap;
mod packed;
mod prepare;
mod recent;
mod request;
mod summary;
mod view;
