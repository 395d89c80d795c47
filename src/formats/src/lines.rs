//! The numbered lines of a text, within the limits on text.
//!
//! A line ends at LF, CRLF or CR. A byte-order mark selects UTF-16 or UTF-8. Other bytes that are
//! not UTF-8 become U+FFFD, which is harmless in a title and an error in a number.

use std::io::{BufRead, BufReader, Read};

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::limits;

pub(crate) struct Lines<'a> {
    source: BufReader<Box<dyn Read + 'a>>,
    bytes: Vec<u8>,
    line: String,
    number: usize,
    consumed: usize,
    after_carriage_return: bool,
    /// Whether the next call returns the current line again.
    held: bool,
}

impl<'a> Lines<'a> {
    pub(crate) fn new(source: impl Read + 'a) -> Self {
        Self {
            source: BufReader::new(Box::new(DecodeReaderBytesBuilder::new().build(source))),
            bytes: Vec::new(),
            line: String::new(),
            number: 0,
            consumed: 0,
            after_carriage_return: false,
            held: false,
        }
    }

    /// The next line that is not blank, and its number from 1. Tabs alone are a row of empty cells.
    pub(crate) fn next(&mut self) -> Result<Option<(usize, &str)>> {
        while !std::mem::take(&mut self.held) {
            self.number += 1;
            if !self.advance().with_context(|| format!("line {}", self.number))? {
                return Ok(None);
            }
            self.line.clear();
            // Joined files keep their byte-order marks, and DOS ends a file with Ctrl-Z.
            self.line += String::from_utf8_lossy(&self.bytes).trim_matches(['\u{feff}', '\x1a']);
            self.held = !self.line.trim().is_empty() || self.line.contains('\t');
        }
        Ok(Some((self.number, &self.line)))
    }

    /// Puts back the line just returned.
    pub(crate) fn put_back(&mut self) {
        self.held = true;
    }

    fn advance(&mut self) -> Result<bool> {
        self.bytes.clear();
        loop {
            let buffer = self.source.fill_buf()?;
            let Some(&first) = buffer.first() else { return Ok(!self.bytes.is_empty()) };
            if std::mem::take(&mut self.after_carriage_return) && first == b'\n' {
                self.source.consume(1);
                continue;
            }
            let end = buffer.iter().position(|byte| matches!(byte, b'\n' | b'\r' | 0));
            let ending = end.map(|end| buffer[end]);
            ensure!(ending != Some(0), "binary data, where .npy, .npz or text was expected");
            self.bytes.extend_from_slice(&buffer[..end.unwrap_or(buffer.len())]);
            let used = end.map_or(buffer.len(), |end| end + 1);
            self.source.consume(used);
            self.consumed += used;
            limits::LINE_BYTES.check_so_far(self.bytes.len())?;
            limits::TEXT_BYTES.check_so_far(self.consumed)?;
            if let Some(ending) = ending {
                self.after_carriage_return = ending == b'\r';
                return Ok(true);
            }
        }
    }
}
