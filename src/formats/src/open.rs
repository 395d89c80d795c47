//! Opens an input, and tells its format from its first bytes.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::input::{Commas, Input};
use crate::lines::Lines;
use crate::{limits, market, npy, npz, text};

/// The first bytes of formats that people mistake for ours.
const FOREIGN: [(&[u8], &str); 5] = [
    (b"\x1f\x8b", "compressed with gzip; unpack it first"),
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
        .and_then(|file| read(file, path.extension(), member.as_deref(), commas))
        .with_context(|| name.display().to_string())
}

fn read(
    mut file: File,
    extension: Option<&OsStr>,
    member: Option<&str>,
    commas: Commas,
) -> Result<Input> {
    let named = |name| extension.is_some_and(|extension| extension.eq_ignore_ascii_case(name));
    let metadata = file.metadata()?;
    let mut head = Vec::new();
    (&file).take(16).read_to_end(&mut head)?;
    ensure!(!head.is_empty(), "the file is empty");

    if let Some((_, what)) = FOREIGN.iter().find(|(magic, _)| head.starts_with(magic)) {
        bail!("this is {what}");
    }
    if head.starts_with(npy::MAGIC) && member.is_none() {
        if !metadata.is_file() {
            return npy::unpack(&mut head.chain(file));
        }
        file.rewind()?;
        return npy::in_place(file, metadata.len());
    }
    if npz::MAGIC.iter().any(|magic| head.starts_with(magic)) {
        ensure!(metadata.is_file(), "an .npz archive cannot be read from a pipe");
        return npz::read(file, member);
    }
    ensure!(!named("npz"), "not an .npz archive: it does not begin as a zip file does");
    ensure!(!named("npy"), "not a .npy file: it does not begin with \\x93NUMPY");
    limits::TEXT_BYTES.check(metadata.len())?;

    let mut lines = Lines::new(head.chain(file));
    if market::find_banner(&mut lines)? {
        return market::read(&mut lines);
    }
    // Read as text, the indices of a sparse matrix would pass for numbers.
    ensure!(!named("mtx"), "not a Matrix Market file: it does not begin with %%MatrixMarket");
    text::read(&mut lines, commas)
}
