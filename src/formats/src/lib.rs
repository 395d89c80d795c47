//! The files of the `lanesolve` command: .npy, .npz, Matrix Market and text.
//!
//! [`Matrices`] and [`RightSides`] read a batch, and [`Output`] writes a result. Sizes in a file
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
mod open;
mod output;
mod region;
mod shapes;
mod staged;
mod store;
mod text;

pub use array::Array;
pub use element::Native;
pub use input::{Commas, Input};
pub use message::{counted, tuple};
pub use open::open;
pub use output::{Output, ensure_distinct};
pub use region::{Region, Tiling};
pub use shapes::{Matrices, Notice, RightSides};
pub use staged::{Staged, commit};
pub use store::zeros;
