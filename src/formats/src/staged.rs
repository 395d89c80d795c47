//! Files that appear whole or not at all.
//!
//! A file is written under a hidden name beside its destination and then renamed. Until then it
//! is listed in [`PENDING`], so that an error or a signal that ends the process removes it.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{io, thread};

use anyhow::{Context, Result, ensure};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;

struct Pending {
    paths: Vec<PathBuf>,
    watching: bool,
}

static PENDING: Mutex<Pending> = Mutex::new(Pending { paths: Vec::new(), watching: false });

fn pending() -> MutexGuard<'static, Pending> {
    PENDING.lock().unwrap_or_else(PoisonError::into_inner)
}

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

        let mut pending = pending();
        if !pending.watching {
            watch_signals()?;
            pending.watching = true;
        }
        let (file, path) = tempfile::Builder::new()
            .prefix(".lanesolve-")
            .permissions(old.clone().unwrap_or(Permissions::from_mode(0o666)))
            .tempfile_in(destination.parent().unwrap_or(&destination))?
            .keep()?;
        pending.paths.push(path.clone());
        drop(pending);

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
}

impl Drop for Staged {
    fn drop(&mut self) {
        let mut pending = pending();
        for path in pending.paths.extract_if(.., |path| *path == self.path) {
            // The error that led here matters more than one from tidying up.
            let _ = fs::remove_file(path);
        }
    }
}

/// Moves complete files to their destinations. No signal comes between them.
pub fn commit(files: &[Staged]) -> Result<()> {
    let mut pending = pending();
    for file in files {
        fs::rename(&file.path, &file.destination)
            .with_context(|| format!("cannot write {}", file.destination.display()))?;
        pending.paths.retain(|path| *path != file.path);
    }
    Ok(())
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

fn watch_signals() -> io::Result<()> {
    let wanted = [SIGHUP, SIGINT, SIGTERM, SIGXFSZ].into_iter();
    let mut signals = Signals::new(wanted.filter(|&signal| !is_ignored(signal)))?;
    thread::Builder::new().stack_size(128 << 10).spawn(move || {
        // Once SIGXFSZ is caught, the write that passed the limit on file size returns an error.
        for signal in signals.forever().filter(|&signal| signal != SIGXFSZ) {
            let pending = pending();
            for path in &pending.paths {
                let _ = fs::remove_file(path);
            }
            // The lock is still held, so nothing is committed before the process ends.
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    })?;
    Ok(())
}

/// Whether the parent, such as `nohup`, asked that this signal have no effect.
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and without a new action the call only fills it.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}
