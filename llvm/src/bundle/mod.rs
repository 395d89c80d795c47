//! The bundle driver: every kernel for every target, in parallel, with output that repeats byte
//! for byte.

mod cache;
mod compile;
mod embed;
mod folder;
mod library;
mod targets;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

pub use compile::Compiled;
pub use embed::embed;
use lanesolve_abi::{Target, TargetError, internals::GRID_STATE_INIT};
pub use library::Library;
use rayon::prelude::*;
pub use targets::targets;

use crate::{Block, Kernel, lanes};

/// Why a bundle could not be built.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A target is unknown or refused.
    #[error(transparent)]
    Target(#[from] TargetError),
    /// LLVM or the linker rejected a kernel.
    #[error("kernel {kernel} for {target}: {message}")]
    Kernel {
        /// The kernel's name.
        kernel: String,
        /// The target's name.
        target: &'static str,
        /// What went wrong.
        message: String,
    },
    /// A file could not be written.
    #[error("cannot write {}: {source}", path.display())]
    Write {
        /// The file or folder.
        path: PathBuf,
        /// The system's reason.
        source: io::Error,
    },
    /// The build's settings cannot work.
    #[error("{0}")]
    Setting(String),
}

/// Compiled kernels for several targets.
pub struct Bundle {
    name: String,
    kernels: Vec<Compiled>,
}

impl Bundle {
    /// Compiles each kernel for its target, and calls `progress` as each one is done. The name, a
    /// C identifier, keeps the CPU symbols of a program's bundles apart. An image with a
    /// cooperative kernel also gets the one that initialises a grid's state.
    ///
    /// If `LANESOLVE_CACHE` names a folder, code is kept there and reused while its IR is the same.
    #[track_caller]
    pub fn compile(
        name: &str,
        kernels: &[(&'static Target, Kernel)],
        progress: impl Fn(&Compiled) + Sync,
    ) -> Result<Self, Error> {
        assert!(
            crate::kernel::is_identifier(name),
            "a bundle's name must be a C identifier, not {name:?}"
        );
        let mut seen = HashSet::new();
        for (target, kernel) in kernels {
            // On the CPU a symbol ends with the kernel's name, so a longer name could take it too.
            let is_reserved = kernel.name().ends_with(GRID_STATE_INIT);
            assert!(!is_reserved, "no kernel's name may end with {GRID_STATE_INIT}; rename it");
            assert!(
                seen.insert((target.name, kernel.name())),
                "two kernels are named {}",
                kernel.name()
            );
        }
        let cache = cache::Cache::default();
        let mut kernels: Vec<Compiled> = (kernels.par_iter().with_max_len(1))
            .map(|(target, kernel)| Compiled::new(name, target, kernel, &cache).inspect(&progress))
            .collect::<Result<_, _>>()?;
        let init = Kernel::new(GRID_STATE_INIT, Block::team(1), lanes::initialise_grid_state);
        let cooperative = kernels.iter().filter(|kernel| kernel.signature.cooperative);
        for target in Vec::from_iter(cooperative.map(|kernel| kernel.target)) {
            if seen.insert((target.name, init.name())) {
                kernels.push(Compiled::new(name, target, &init, &cache)?);
            }
        }
        Ok(Self { name: name.to_owned(), kernels })
    }

    /// Each target with its kernels, in the order in which they were given.
    pub fn images(&self) -> Vec<(&'static Target, Vec<&Compiled>)> {
        let mut images: Vec<(_, Vec<_>)> = Vec::new();
        for kernel in &self.kernels {
            match images.iter_mut().find(|(target, _)| *target == kernel.target) {
                Some((_, kernels)) => kernels.push(kernel),
                None => images.push((kernel.target, vec![kernel])),
            }
        }
        images
    }
}

/// Writes a file, and the folders above it.
fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<(), Error> {
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    folder
        .and_then(|()| fs::write(path, contents))
        .map_err(|source| Error::Write { path: path.to_owned(), source })
}
