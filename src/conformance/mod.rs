//! The conformance suite, which `lanesolve check` runs on each device.
//!
//! A case makes a batch, passes it to the device in some layout, and compares the answer with the
//! CPU's, bit for bit. The method's oracle then judges the CPU's answer. The cases loop over the
//! table of operations, so a new method only adds its oracle.

mod arrangement;
mod batch;
mod call;
mod case;
mod cases;
mod draw;
mod masking;
mod matrices;
mod number;
mod oracle;
mod subject;
mod task;
#[cfg(test)]
mod tests;

pub use case::{Case, Verdict};
pub use cases::all as cases;
pub use subject::{Subject, devices};
