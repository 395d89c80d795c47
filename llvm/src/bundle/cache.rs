//! Results of compilation, found by the hash of everything that went into them.
//!
//! They are kept in memory, so that targets with the same IR share the work, and in the folder that
//! `LANESOLVE_CACHE` names, for later builds. That folder may be deleted at any time, and one that
//! cannot be read or written only costs time.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::{env, fs, io};

/// Bytes, or why LLVM could not make them.
type Outcome = Result<Vec<u8>, String>;

#[derive(Default)]
pub(super) struct Cache(Mutex<HashMap<u128, Arc<OnceLock<Outcome>>>>);

impl Cache {
    /// The result of `compile`, which must depend only on the `settings` and the `bitcode`.
    pub(super) fn get(
        &self,
        settings: &str,
        bitcode: &[u8],
        compile: impl FnOnce() -> Outcome,
    ) -> Outcome {
        let key = xxhash_rust::xxh3::xxh3_128(&[settings.as_bytes(), bitcode].concat());
        let entry = self.0.lock().expect("no holder panics").entry(key).or_default().clone();
        entry.get_or_init(|| from_folder(key, compile)).clone()
    }
}

fn from_folder(key: u128, compile: impl FnOnce() -> Outcome) -> Outcome {
    let folder = env::var_os("LANESOLVE_CACHE").filter(|name| !name.is_empty());
    let Some(folder) = folder.map(PathBuf::from) else { return compile() };
    let path = folder.join(format!("{key:032x}"));
    fs::read(&path).or_else(|_| compile().inspect(|bytes| _ = keep(&folder, &path, bytes)))
}

/// Writes a file that a concurrent build sees whole or not at all.
fn keep(folder: &Path, path: &Path, bytes: &[u8]) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}
