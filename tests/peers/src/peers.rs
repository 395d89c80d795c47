//! The rivals' code. Each library is compiled for this CPU when a section first needs it, and stays
//! loaded for the life of the process.

use std::cell::OnceCell;
use std::ffi::{CStr, c_char};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::abi::{Find, Operation, Peer, Routine};

pub const SOLVERS: [Peer; 5] =
    [Peer::OpenBlas, Peer::Eigen, Peer::Nalgebra, Peer::Faer, Peer::Textbook];

impl Peer {
    pub fn name(self) -> &'static str {
        match self {
            Self::Eigen => "Eigen",
            Self::OpenBlas => "OpenBLAS",
            Self::Nalgebra => "nalgebra",
            Self::Faer => "faer",
            Self::Textbook => "Textbook loop",
            Self::MemoryPass => "Memory pass",
            Self::FmaPeak => "FMA peak",
        }
    }
}

const SOURCES: &str = env!("CARGO_MANIFEST_DIR");

#[derive(Clone, Copy)]
pub struct Library(&'static libloading::Library);

impl Library {
    pub fn load(path: &Path) -> Result<Self> {
        // SAFETY: it is one of our own libraries, whose initialisers have no preconditions.
        let library = unsafe { libloading::Library::new(path) };
        let library = library.with_context(|| format!("cannot load {}", path.display()))?;
        Ok(Self(Box::leak(Box::new(library))))
    }

    /// # Safety
    /// `F` must be the type of the export.
    pub unsafe fn export<F: Copy>(self, name: &str) -> Result<F> {
        // SAFETY: passed on from the caller.
        Ok(*unsafe { self.0.get::<F>(name) }?)
    }

    /// Calls `Routine NAME(Operation, size_t bytes, size_t n)`, which every `*_routine` export of
    /// a section's C++ file is.
    pub fn routine<T>(self, name: &str, operation: Operation, n: usize) -> Result<Routine> {
        // SAFETY: see above.
        let find: extern "C" fn(Operation, usize, usize) -> Option<Routine> =
            unsafe { self.export(name) }?;
        find(operation, size_of::<T>(), n).with_context(|| format!("{name} lacks n = {n}"))
    }
}

pub struct Peers {
    /// Where the libraries are built.
    folder: PathBuf,
    /// The crate in `solvers`, which has the five LU solvers and the floors.
    solvers: OnceCell<Library>,
}

impl Peers {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, solvers: OnceCell::new() }
    }

    pub fn routine<T>(&self, peer: Peer, operation: Operation, n: usize) -> Result<Routine> {
        // SAFETY: the library asserts that its export has this type.
        let find: Find = unsafe { self.solvers()?.export("peer_routine") }?;
        find(peer, operation, size_of::<T>(), n)
            .with_context(|| format!("{} is not built for {operation:?} at n = {n}", peer.name()))
    }

    /// The library of `cpp/NAME.cpp`, which may use these packages of pkg-config and the headers in
    /// `solvers/cpp`. It is compiled again only when it or one of those headers has changed.
    pub fn cpp(&self, name: &str, packages: &[&str]) -> Result<Library> {
        let (source, headers) =
            (format!("{SOURCES}/cpp/{name}.cpp"), format!("{SOURCES}/solvers/cpp"));
        let flags = output(Command::new("pkg-config").args(["--cflags", "--libs"]).args(packages))?;
        let mut compiler = Command::new("g++");
        compiler.args(["-std=gnu++17", "-O3", "-march=native", "-DNDEBUG", "-fvisibility=hidden"]);
        compiler.args(["-fPIC", "-shared", "-I", &headers, &source]);
        // MKL's libraries need each other without saying so.
        compiler.arg("-Wl,--no-as-needed").args(flags.split_whitespace());
        let folders = flags.split_whitespace().filter_map(|flag| flag.strip_prefix("-L"));
        compiler.args(folders.map(|folder| format!("-Wl,-rpath,{folder}")));

        let mut hasher = DefaultHasher::new();
        (flags.as_str(), fs::read(&source)?).hash(&mut hasher);
        for header in ["job.h", "eigen.h", "eigen_routines.h", "../../cpp/rivalry.h"] {
            fs::read(format!("{headers}/{header}"))?.hash(&mut hasher);
        }
        let path = self.folder.join(format!("{name}-{:x}.so", hasher.finish()));
        if !path.exists() {
            eprintln!("compiling {source}");
            fs::create_dir_all(&self.folder)?;
            output(compiler.arg("-o").arg(&path))?;
        }
        Library::load(&path)
    }

    pub fn has_package(name: &str) -> bool {
        output(Command::new("pkg-config").args(["--exists", name])).is_ok()
    }

    /// The versions of the LU solvers, if a section has used them.
    pub fn versions(&self) -> Result<Option<String>> {
        let Some(library) = self.solvers.get() else { return Ok(None) };
        let mut texts = [std::ptr::null(); 2];
        // SAFETY: the export has this type, and writes two static C strings.
        let [eigen, openblas] = unsafe {
            library.export::<extern "C" fn(&mut [*const c_char; 2])>("peer_versions")?(&mut texts);
            texts.map(|text| CStr::from_ptr(text).to_string_lossy())
        };
        let (nalgebra, faer) = (locked("nalgebra")?, locked("faer")?);
        Ok(Some(format!("{eigen}; {openblas}; nalgebra {nalgebra}; faer {faer}")))
    }

    fn solvers(&self) -> Result<Library> {
        if let Some(&library) = self.solvers.get() {
            return Ok(library);
        }
        let library = self.rust("solvers")?;
        Ok(*self.solvers.get_or_init(|| library))
    }

    /// The library of the crate in the folder `name`.
    pub fn rust(&self, name: &str) -> Result<Library> {
        // They are compiled for this CPU, so they share nothing with lanesolve, which is built as
        // it ships. Built with clang, the C++ ones are slower.
        let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
        cargo.args([
            "build",
            "--release",
            "--quiet",
            "--package",
            &format!("peer-{name}"),
            "--target-dir",
        ]);
        cargo.arg(&self.folder).current_dir(SOURCES);
        output(cargo.env("RUSTFLAGS", "-C target-cpu=native").env("CXX", "g++"))?;
        Library::load(&self.folder.join(format!("release/libpeer_{name}.so")))
    }
}

/// What a command prints, if it succeeds.
fn output(command: &mut Command) -> Result<String> {
    let result = command.stderr(Stdio::inherit()).output();
    let result = result.with_context(|| format!("cannot run {command:?}"))?;
    ensure!(result.status.success(), "{command:?} failed");
    Ok(String::from_utf8(result.stdout)?)
}

/// The version of a crate in our lock file.
fn locked(name: &str) -> Result<&'static str> {
    let entry = include_str!("../Cargo.lock").split_once(&format!("name = \"{name}\"\n"));
    entry.and_then(|(_, rest)| rest.split('"').nth(1)).context("a peer is not in the lock file")
}
