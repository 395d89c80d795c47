//! How lanes meet: on the CPU and, through the real plugins, on simulated GPUs under many seeds.
//! The kernels are in `build`.

mod builtins;
mod collectives;
mod control;
mod grid;
mod lu;
mod math;
mod misuse;
mod reducer;
mod rig;
