//! Tests that use the suite's batches and oracle, but that `lanesolve check` should not carry: they
//! need a system library, disturb the process, or test the suite itself.

mod fences;
#[cfg(target_arch = "x86_64")]
mod flush_to_zero;
mod hosts;
mod lapack;
mod mistakes;
mod properties;
mod typed;
