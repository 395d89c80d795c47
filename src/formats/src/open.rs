//! Opens an input, and tells its format from its first bytes.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use flate2::read::MultiGzDecoder;

use crate::cells::is_comment;
use crate::input::{Commas, Input};
use crate::lines::Lines;
use crate::{limits, market, npy, npz, octave, text};

const GZIP: &[u8] = b"\x1f\x8b";

/// The first bytes of formats that people mistake for ours.
const FOREIGN: [(&[u8], &str); 8] = [
    (b"BZh91AY&SY", "compressed with bzip2; unpack it first"),
    (b"\xfd7zXZ", "compressed with xz; unpack it first"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it first"),
    (b"PK\x03\x04", "an .npz or zip archive; run gunzip on it first"),
    (b"\x89HDF", "an HDF5 file; save the array as .npy"),
    (b"MATLAB 5.0 MAT", "a MATLAB file; save the array as .npy or text"),
    (b"MATLAB 7.3 MAT", "a MATLAB file; save the array as .npy or text"),
    (b"\xd0\xcf\x11\xe0", "a spreadsheet; save the sheet as CSV"),
];

/// Opens `FILE` or `FILE.npz:NAME`. `commas` settles text that reads well either way.
pub fn open(name: &Path, commas: Commas) -> Result<Input> {
    let (path, member) = npz::split_member(name);
    File::open(&path)
        .map_err(Into::into)
        .and_then(|file| read(file, &path, member.as_deref(), commas))
        .with_context(|| name.display().to_string())
}

fn read(mut file: File, path: &Path, member: Option<&str>, commas: Commas) -> Result<Input> {
    let (metadata, head) = (file.metadata()?, head(&mut file)?);
    if npz::MAGIC.iter().any(|magic| head.starts_with(magic)) {
        ensure!(metadata.is_file(), "an .npz archive cannot be read from a pipe");
        return npz::read(file, member);
    }
    ensure!(!named(path, "npz"), "not an .npz archive: it does not begin as a zip file does");
    if head.starts_with(GZIP) {
        let mut unpacked = MultiGzDecoder::new(head.chain(file));
        let path = if named(path, "gz") { &path.with_extension("") } else { path };
        return (self::head(&mut unpacked))
            .and_then(|head| read_stream(&head, unpacked, path, commas))
            .context("unpacked with gzip");
    }
    if head.starts_with(npy::MAGIC) && metadata.is_file() {
        file.rewind()?;
        return npy::in_place(file, metadata.len());
    }
    let is_text = !named(path, "npy") && foreign(&head).is_none();
    limits::TEXT_BYTES.check(if is_text { metadata.len() } else { 0 })?;
    read_stream(&head, file, path, commas)
}

/// Reads a file that begins with `head` from start to end, without seeking.
fn read_stream(head: &[u8], rest: impl Read, path: &Path, commas: Commas) -> Result<Input> {
    if let Some(what) = foreign(head) {
        bail!("this is {what}");
    }
    if head.starts_with(npy::MAGIC) {
        return npy::unpack(&mut head.chain(rest));
    }
    ensure!(!named(path, "npy"), "not a .npy file: it does not begin with \\x93NUMPY");

    // Matrix Market and Octave declare their formats in what would otherwise be comments.
    let (mut lines, mut octave) = (Lines::new(head.chain(rest)), octave::Header::default());
    while let Some((_, line)) = lines.next()? {
        if market::is_banner(line) {
            lines.put_back();
            return market::read(&mut lines);
        } else if is_comment(line.trim_start()) {
            octave.add(line)?;
        } else if !line.trim().is_empty() {
            lines.put_back();
            break;
        }
    }
    // Read as text, the indices of a sparse matrix would pass for numbers.
    ensure!(!named(path, "mtx"), "not a Matrix Market file: it does not begin with %%MatrixMarket");
    let input = text::read(&mut lines, commas)?;
    octave.check(input.array.shape())?;
    Ok(input)
}

fn head(source: &mut impl Read) -> Result<Vec<u8>> {
    let mut head = Vec::new();
    source.take(16).read_to_end(&mut head)?;
    ensure!(!head.is_empty(), "the file is empty");
    Ok(head)
}

fn foreign(head: &[u8]) -> Option<&'static str> {
    FOREIGN.iter().find(|(magic, _)| head.starts_with(magic)).map(|(_, what)| *what)
}

fn named(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}
