//! A simulated GPU without its instruction set.
//!
//! A front end decodes an image into [`Program`]s, whose [`Warp`]s reach memory through a
//! [`Context`]. The core schedules them and checks every access. A stand-in library translates its
//! vendor's C interface into calls on the [`Driver`].
//!
//! Nothing here is shared with the kernel generator, so that the two cannot share a mistake.

mod alone;
mod banks;
pub mod config;
mod context;
mod counters;
mod driver;
mod finding;
mod gpu;
mod grid;
mod info;
mod memory;
mod order;
pub mod probe;
mod program;
mod shadow;
mod stats;

pub use alone::run_alone;
pub use context::{Access, Context};
pub use counters::{AllocationTraffic, Counters};
pub use driver::{
    CaptureMode, Driver, Error, Handle, NULL_STREAM, Pointer, Transfer, UNKNOWN_ERROR,
};
pub use finding::{Finding, Kind};
pub use gpu::{Gpu, Vendor};
pub use info::{KernelInfo, Param};
pub use memory::{Residence, Space};
pub use order::{Ordering, Scope, lanes};
pub use program::{Launch, Pause, Place, Program, Warp};
pub use stats::Stats;
