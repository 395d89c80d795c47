//! NumPy's .npz format: a zip archive of .npy files.
//!
//! A member's checksum is verified before any of it is used. A stored member is then read in
//! place; a compressed one is unpacked, no further than its own .npy header declares.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufReader, Seek, SeekFrom};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use zip::{CompressionMethod, ZipArchive};

use crate::{input::Input, limits, message::quoted, npy};

/// The first bytes of an archive with members, and of one without.
pub(crate) const MAGIC: [&[u8]; 2] = [b"PK\x03\x04", b"PK\x05\x06"];

/// Splits `FILE.npz:NAME` into its path and its member, unless a file has that very name.
pub(crate) fn split_member(name: &Path) -> (PathBuf, Option<String>) {
    const MARK: &[u8] = b".npz:";
    let bytes = name.as_os_str().as_bytes();
    match bytes.windows(MARK.len()).position(|window| window.eq_ignore_ascii_case(MARK)) {
        Some(at) if !name.exists() => {
            let (path, member) = (&bytes[..at + MARK.len() - 1], &bytes[at + MARK.len()..]);
            (OsStr::from_bytes(path).into(), Some(String::from_utf8_lossy(member).into_owned()))
        }
        _ => (name.to_owned(), None),
    }
}

/// Opens the array of this name, or the only one.
pub(crate) fn read(mut file: File, name: Option<&str>) -> Result<Input> {
    let mut archive =
        ZipArchive::new(BufReader::new(&file)).context("the archive is truncated or damaged")?;
    let index = find(&archive, name)?;
    let mut member = archive.by_index(index)?;
    if member.compression() != CompressionMethod::Stored {
        limits::UNPACKED_BYTES.check(member.size())?;
        let input = npy::unpack(&mut member)?;
        // Only the end of a member reveals its checksum.
        ensure!(input.warnings.is_empty(), "the member goes on after the end of its array");
        return Ok(input);
    }
    let start = member.data_start().context("the archive does not say where the member is")?;
    let size = io::copy(&mut member, &mut io::sink()).context("the archive is damaged")?;
    drop(member);
    file.seek(SeekFrom::Start(start))?;
    npy::in_place(file, start + size)
}

fn find(archive: &ZipArchive<BufReader<&File>>, name: Option<&str>) -> Result<usize> {
    const LISTED: usize = 10;
    let mut arrays = Vec::new();
    for (index, member) in archive.file_names().enumerate() {
        if let Some(array) = member?.strip_suffix(".npy") {
            arrays.push((index, array.to_owned()));
        }
    }
    ensure!(!arrays.is_empty(), "this zip archive holds no .npy array; save a spreadsheet as CSV");
    let mut names: Vec<String> = arrays.iter().take(LISTED).map(|array| quoted(&array.1)).collect();
    names.extend((arrays.len() > LISTED).then(|| format!("and {} more", arrays.len() - LISTED)));
    let names = names.join(", ");

    let called = |name: &str| arrays.iter().find(|array| array.1 == name).map(|array| array.0);
    match (name, &arrays[..]) {
        (None, [(index, _)]) => Ok(*index),
        (None, _) => bail!("name one of its arrays, as FILE.npz:NAME; it holds {names}"),
        (Some(name), _) => called(name)
            .or_else(|| called(name.strip_suffix(".npy")?))
            .with_context(|| format!("no array is named {}; it holds {names}", quoted(name))),
    }
}
