//! A stand-in for NVIDIA's `libcuda.so`: the driver's C interface, over an interpreter of PTX.

mod api;
pub mod ptx;
