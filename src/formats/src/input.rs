//! What every reader returns.

use crate::array::Array;

/// What an input file holds.
pub struct Input {
    /// The numbers. Matrix Market and text give two dimensions.
    pub array: Array,
    pub(crate) kind: Kind,
    /// Whatever was skipped or chosen that could change the meaning of the file.
    pub(crate) warnings: Vec<String>,
    pub(crate) doubts: Vec<Doubt>,
}

impl Input {
    pub(crate) fn new(array: Array, kind: Kind) -> Self {
        Self { array, kind, warnings: Vec::new(), doubts: Vec::new() }
    }
}

/// A second way to read a table. It gets a warning if its shape fits the batch.
pub(crate) struct Doubt {
    /// The rows and columns of that reading.
    pub(crate) shape: [usize; 2],
    pub(crate) cause: &'static str,
}

/// How much a file says about the shape of its contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// All of it.
    Npy,
    /// That it is one matrix.
    Market,
    /// Only its rows and columns.
    Text {
        /// The lines before the numbers that were taken for titles.
        titles: usize,
        /// The rows of each block, if blank lines or comments part the table into equal ones.
        block_rows: Option<usize>,
        /// The columns beside the numbers whose every cell is empty.
        empty_columns: usize,
        /// What a comma means in the file.
        commas: Commas,
    },
}

/// What a comma means. A line such as `1,5` cannot tell, so one file's usage settles the next's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Commas {
    /// The file does not show it.
    Unknown,
    /// `1,5` is two numbers.
    Separators,
    /// `1,5` is one and a half.
    Decimals,
}
