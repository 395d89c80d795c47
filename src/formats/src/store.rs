//! Bytes that can be read and written at any position, in a file or in memory.
//!
//! Files are read, not mapped: a piece lands in cache just before it is used, memory stays
//! bounded, and a file that shrinks meanwhile gives an error instead of a signal.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result};

pub(crate) enum Store {
    /// Held as `f64`, so that a parser's numbers move in without a copy.
    Memory(Vec<f64>),
    /// The part of a file from `start` on.
    File { file: File, start: u64 },
}

impl Store {
    /// Room for `bytes` that vanishes with the process, however that ends.
    pub(crate) fn temporary(bytes: usize) -> Result<Self> {
        const IN_MEMORY: usize = 32 << 20;
        if bytes <= IN_MEMORY {
            return Ok(Self::Memory(zeros(bytes.div_ceil(size_of::<f64>()))?));
        }
        let directory = std::env::temp_dir();
        let file = tempfile::tempfile_in(&directory).with_context(|| {
            format!("cannot create a temporary file in {}", directory.display())
        })?;
        Ok(Self::File { file, start: 0 })
    }

    pub(crate) fn read(&self, at: usize, out: &mut [u8]) -> io::Result<()> {
        match self {
            Self::Memory(words) => {
                out.copy_from_slice(&bytemuck::cast_slice(words)[at..][..out.len()]);
                Ok(())
            }
            Self::File { file, start } => file.read_exact_at(out, start + at as u64),
        }
    }

    pub(crate) fn write(&mut self, at: usize, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::Memory(words) => {
                bytemuck::cast_slice_mut(words)[at..][..bytes.len()].copy_from_slice(bytes);
                Ok(())
            }
            Self::File { file, start } => file.write_all_at(bytes, *start + at as u64),
        }
    }
}

/// Zeros that take no memory until they are written, or an error where there is no room.
pub fn zeros<T: bytemuck::Zeroable>(count: usize) -> Result<Vec<T>> {
    let bytes = count.saturating_mul(size_of::<T>());
    bytemuck::try_zeroed_vec(count).ok().with_context(|| format!("out of memory for {bytes} bytes"))
}
