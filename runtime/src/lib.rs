//! Devices, buffers, streams and kernel launches, alike on CUDA, HIP and the CPU.
//!
//! The runtime knows nothing of LU or LLVM. It takes a [`Bundle`](abi::Bundle) of generated images,
//! picks the one that suits a [`Device`], and launches its kernels on a [`Stream`]. GPU drivers are
//! loaded at run time, and only when a GPU is asked for.
//!
//! ```
//! use lanesolve_runtime::Device;
//!
//! let device = Device::host(); // or Choice::new(Some("cuda:0"), bundle)?.device
//! let stream = device.stream()?;
//! let mut buffer = device.buffer::<f64>(3)?;
//! stream.fill(&mut buffer, 0.5)?;
//! stream.upload(&[2.0], buffer.span_mut(1..2)?)?;
//!
//! let mut values = [0.0; 3];
//! stream.download(&buffer, &mut values)?;
//! assert_eq!(values, [0.5, 2.0, 0.5]);
//! # Ok::<(), lanesolve_runtime::Error>(())
//! ```
//!
//! # Ordering
//!
//! Work on one stream runs in order. Across streams, a read of a [`Buffer`] or of [`Pinned`] memory
//! runs after the last write that was enqueued, and a write after every earlier use. Dropping
//! either waits for its uses. Foreign pointers are ordered by their owner.

// Each group of modules builds on those before it. First, plain data and pure functions of it.
mod element;
mod environment;
mod error;
mod facts;
mod grid;
mod lock;
mod selection;
mod selector;

// The back ends, and a device that is open on one.
mod choice;
mod context;
mod device;
mod fault_word;
mod plugin;

// Memory.
mod allocation;
mod buffer;
mod span;

// Work.
mod arg;
mod event;
mod function;
#[doc(hidden)]
pub mod internals;
mod launch;
mod reducer;
mod stream;

pub use lanesolve_abi as abi;

pub use abi::Reduction;
pub use arg::Arg;
pub use buffer::{Buffer, Pinned};
pub use choice::{Choice, Survey};
pub use device::Device;
pub use element::Element;
pub use error::{Error, Result};
pub use event::Event;
pub use facts::{Architecture, Backend, DeviceId, Facts};
pub use function::Function;
pub use grid::Grid;
pub use launch::GridState;
pub use reducer::Reducer;
pub use selection::{PassedOver, Selection};
pub use selector::{Ordinal, Selector};
pub use span::{Span, SpanMut};
pub use stream::Stream;

/// The bundle that this crate's build script generated under `name`, as a
/// [`&'static Bundle`](abi::Bundle).
///
/// Each use embeds the images again, so give it a `static` of its own.
#[macro_export]
macro_rules! include_bundle {
    ($name:literal) => {{
        use $crate::abi;
        include!(concat!(env!("OUT_DIR"), "/", $name, ".rs"))
    }};
}
