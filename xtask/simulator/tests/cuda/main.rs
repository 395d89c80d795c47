//! The CUDA stand-in, through its C interface, on small kernels.

mod counters;
mod driver;
mod findings;
mod instructions;
mod ordering;
mod rig;
