//! Files that appear whole or not at all.
//!
//! A file is written under a hidden name beside its destination and then renamed. Until then it
//! is listed as unfinished, so that an error or a signal that ends the process removes it.

use std::ffi::CString;
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::signals::with_unfinished;

/// A file that is not yet at its destination.
pub struct Staged {
    pub(crate) file: File,
    path: PathBuf,
    destination: PathBuf,
    replaces: bool,
}

impl Staged {
    pub(crate) fn new(destination: &Path) -> Result<Self> {
        let destination = resolve(destination)?;
        let old = fs::metadata(&destination).ok().map(|old| old.permissions());
        ensure!(!old.as_ref().is_some_and(Permissions::readonly), "the file is read-only");

        let (file, path) = with_unfinished(|unfinished| {
            let (file, path) = tempfile::Builder::new()
                .prefix(".lanesolve-")
                .permissions(old.clone().unwrap_or(Permissions::from_mode(0o666)))
                .tempfile_in(destination.parent().unwrap_or(&destination))?
                .keep()?;
            unfinished.push(CString::new(path.as_os_str().as_bytes())?);
            anyhow::Ok((file, path))
        })?;
        let staged = Self { file, path, destination, replaces: old.is_some() };
        if let Some(old) = old {
            // The umask has had its say in the first mode.
            staged.file.set_permissions(old)?;
        }
        Ok(staged)
    }

    /// Sees the data onto the disk if an older file is about to give way to it.
    pub(crate) fn sync(&self) -> io::Result<()> {
        if self.replaces { self.file.sync_data() } else { Ok(()) }
    }

    fn is_at(&self, path: &CString) -> bool {
        path.as_bytes() == self.path.as_os_str().as_bytes()
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        with_unfinished(|unfinished| {
            if unfinished.extract_if(.., |path| self.is_at(path)).count() > 0 {
                // The error that led here matters more than one from tidying up.
                let _ = fs::remove_file(&self.path);
            }
        });
    }
}

/// Moves complete files to their destinations. No signal comes between them.
pub fn commit(files: &[Staged]) -> Result<()> {
    with_unfinished(|unfinished| {
        for file in files {
            fs::rename(&file.path, &file.destination)
                .with_context(|| format!("cannot write {}", file.destination.display()))?;
            unfinished.retain(|path| !file.is_at(path));
        }
        Ok(())
    })
}

/// The absolute path of the file that writing to `path` would reach, whether or not it exists.
pub(crate) fn resolve(path: &Path) -> io::Result<PathBuf> {
    match fs::canonicalize(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let absolute = std::path::absolute(path)?;
            let named = !path.as_os_str().as_encoded_bytes().ends_with(b"/");
            let (Some(directory), Some(name), true) =
                (absolute.parent(), absolute.file_name(), named)
            else {
                return Err(error);
            };
            match fs::read_link(path) {
                Ok(target) => resolve(&directory.join(target)),
                Err(_) => Ok(fs::canonicalize(directory)?.join(name)),
            }
        }
        resolved => resolved,
    }
}
