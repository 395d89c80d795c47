//! Octave's own text format, whose header looks like comments but says what the numbers mean.
//!
//! A full matrix of two dimensions is an ordinary table. Diagonal, sparse and other types list
//! their numbers differently, and a file may hold several variables. Those files are refused.

use anyhow::{Result, bail, ensure};

use crate::message::quoted;

const ADVICE: &str = "save one full matrix, with save -ascii -double";

/// What the comments at the top of a file declare.
#[derive(Default)]
pub(crate) struct Header {
    named: bool,
    /// The shape of the variable, once it has a type. It is 0 x 0 until a matrix gives its sizes.
    shape: Option<[usize; 2]>,
}

impl Header {
    /// Takes in one comment.
    pub(crate) fn add(&mut self, comment: &str) -> Result<()> {
        let Some((key, value)) = comment.split_once(": ") else { return Ok(()) };
        match (key, value.trim(), &mut self.shape) {
            ("# name", ..) => self.named = true,
            ("# type", value, shape) if self.named => {
                let of = value.trim_start_matches("global ").trim_start_matches("float ");
                let of = of.trim_start_matches("complex ");
                ensure!(
                    matches!(of, "matrix" | "scalar"),
                    "this is an Octave file of type {}; {ADVICE}",
                    quoted(value)
                );
                *shape = Some([usize::from(of == "scalar"); 2]);
            }
            ("# rows", value, Some([rows, _])) => *rows = value.parse().unwrap_or(0),
            ("# columns", value, Some([_, columns])) => *columns = value.parse().unwrap_or(0),
            ("# ndims", _, Some(_)) => {
                bail!("this is an Octave file with more than two dimensions; {ADVICE}");
            }
            _ => {}
        }
        Ok(())
    }

    /// Refuses a table that is not the declared variable alone.
    pub(crate) fn check(&self, table: &[usize]) -> Result<()> {
        let Some([rows, columns]) = self.shape else { return Ok(()) };
        ensure!(
            table == [rows, columns],
            "this Octave file declares {rows} x {columns} numbers, but holds {} x {}; {ADVICE}",
            table[0],
            table[1]
        );
        Ok(())
    }
}
