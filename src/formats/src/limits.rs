//! The limits on input. `docs/command-line.md` lists them for users.

use anyhow::{Result, ensure};

/// The most that an input may have of something.
pub(crate) struct Limit {
    most: u64,
    what: &'static str,
}

/// NumPy's own limit.
pub(crate) const DIMENSIONS: Limit = Limit { most: 64, what: "dimensions" };
/// All that version 1.0 can express, and far more than a plain array needs.
pub(crate) const HEADER_BYTES: Limit = Limit { most: 65_535, what: "bytes in a .npy header" };
/// Such an array goes to a temporary file, because it cannot be read out of order.
pub(crate) const UNPACKED_BYTES: Limit =
    Limit { most: 2 << 30, what: "bytes in a compressed or piped array" };
pub(crate) const TEXT_BYTES: Limit = Limit { most: 1 << 30, what: "bytes of text" };
pub(crate) const LINE_BYTES: Limit = Limit { most: 16 << 20, what: "bytes in a line" };
pub(crate) const TITLE_LINES: Limit = Limit { most: 1000, what: "lines of titles" };
/// These are held in memory. The zeros of a sparse matrix count, and a complex number is two.
pub(crate) const TEXT_NUMBERS: Limit =
    Limit { most: 1 << 25, what: "numbers in a text or Matrix Market file" };
/// A system is the least that is held in memory at once.
pub(crate) const SYSTEM_NUMBERS: Limit =
    Limit { most: 1 << 23, what: "numbers in one system's right-hand sides" };

impl Limit {
    /// Refuses an amount beyond the limit.
    pub(crate) fn check(&self, amount: u64) -> Result<()> {
        ensure!(amount <= self.most, "{amount} {} exceed the limit of {}", self.what, self.most);
        Ok(())
    }

    /// Refuses a count that has passed the limit and may have further to go.
    pub(crate) fn check_so_far(&self, count: usize) -> Result<()> {
        ensure!(count as u64 <= self.most, "more than the limit of {} {}", self.most, self.what);
        Ok(())
    }
}
