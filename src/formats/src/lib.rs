//! The files of the `lanesolve` command: .npy, .npz, Matrix Market and text.
//!
//! [`Batch`] reads A and B, and [`Output`] writes a result. Sizes in a file
//! are checked against fixed limits before they are used. This crate knows nothing of the solver.
//! It serves the command line only, and its API may change in any release.

mod array;
mod cells;
mod element;
mod input;
mod limits;
mod lines;
mod market;
mod message;
mod npy;
mod npz;
mod number;
mod octave;
mod open;
mod output;
mod region;
mod shapes;
mod signals;
mod staged;
mod store;
mod table;
mod text;
mod values;

pub use array::Array;
pub use element::{Native, Type};
pub use input::{Commas, Input};
pub use message::{counted, tuple};
pub use num_complex::Complex;
pub use open::open;
pub use output::{Output, ensure_distinct};
pub use region::{Region, Tiling};
pub use shapes::{Batch, Notice, Rows};
pub use signals::remove_outputs_on_signals;
pub use staged::{Staged, commit};
pub use store::zeros;
pub use values::Values;
