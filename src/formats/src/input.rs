//! What every reader returns.

use crate::array::Array;

/// What an input file holds.
pub struct Input {
    /// The numbers. Matrix Market and text give two dimensions.
    pub array: Array,
    pub(crate) kind: Kind,
    /// Readings that were chosen for the user, who should be told of them.
    pub(crate) notices: Vec<String>,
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
