//! A stand-in for `libamdhip64.so` that runs code objects on the simulator.
//!
//! It behaves as HIP 7.1, or as the version that the environment names. Each function has the
//! signature and the safety contract of its namesake in `hip_runtime_api.h`.

mod call;
mod device;
mod graph;
mod memory;
mod module;
mod stream;
