//! Runs programs and tests against simulated GPUs.
//!
//! The loader reads its path when a process starts, so the stand-ins can only serve a child.
//! [`Sim::command`] prepares any program as one, and [`Sim::test`] repeats the current test as one.
//!
//! ```no_run
//! use lanesolve_sim::{Probe, Sim};
//!
//! Sim::new("sm_90,gfx942").seed(7).test(|| {
//!     // Open "cuda:0" or "hip:0" here, and use it.
//!     assert_eq!(Probe::cuda().stats().live(), 0);
//! });
//! ```

mod graph;
mod probe;

use std::cell::Cell;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

pub use graph::Graph;
pub use lanesolve_sim_core::{
    AllocationTraffic, CaptureMode, Counters, Launch, Stats, config, run_alone,
};
pub use lanesolve_sim_cuda::ptx;
pub use probe::Probe;

/// The names that each stand-in answers to.
const LIBRARIES: [(&str, &[&str]); 2] = [
    ("liblanesolve_sim_cuda.so", &["libcuda.so", "libcuda.so.1"]),
    ("liblanesolve_sim_hip.so", &["libamdhip64.so", "libamdhip64.so.6", "libamdhip64.so.7"]),
];

/// Tells a repeated test which of its calls of [`Sim::test`] it is the child of.
const CALL: &str = "LANESOLVE_SIM_TEST_CALL";
/// What the child prints once the body has returned.
const DONE: &str = "the simulated part of the test has finished";

/// A simulated machine.
#[derive(Clone, Debug)]
#[must_use]
pub struct Sim {
    env: Vec<(OsString, OsString)>,
}

impl Sim {
    /// A machine with these GPUs, such as `sm_90,gfx942`, and no others. The list may be empty.
    pub fn new(gpus: &str) -> Self {
        Self { env: Vec::new() }.env(config::GPUS, gpus)
    }

    /// Sets any variable of the child's environment.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.into(), value.as_ref().to_owned()));
        self
    }

    /// The seed of all schedules.
    pub fn seed(self, seed: u64) -> Self {
        self.env(config::SEED, seed.to_string())
    }

    /// Bytes of memory on each device.
    pub fn memory(self, bytes: u64) -> Self {
        self.env(config::MEMORY, bytes.to_string())
    }

    /// The version that the drivers report.
    pub fn driver_version(self, version: i32) -> Self {
        self.env(config::DRIVER_VERSION, version.to_string())
    }

    /// Makes each driver's `call`-th call fail, counting from 1.
    pub fn fail_call(self, call: u64) -> Self {
        self.env(config::FAIL_CALL, call.to_string())
    }

    /// Counts the costs of each launch into a file, which [`read_counters`] reads.
    pub fn counters(self, file: impl AsRef<Path>) -> Self {
        self.env(config::COUNTERS, file.as_ref())
    }

    /// A command that runs `program` on this machine.
    ///
    /// # Panics
    ///
    /// If the stand-ins are not where Cargo built them, beside the running executable.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let inherited = env::var_os("LD_LIBRARY_PATH");
        let path = [stand_ins()].into_iter().chain(inherited.iter().flat_map(env::split_paths));
        let mut command = Command::new(program);
        command.env("LD_LIBRARY_PATH", env::join_paths(path).expect("a path without a colon"));
        // It would lead the runtime to a real HIP.
        command.env_remove("ROCM_PATH");
        command.envs(self.env.iter().cloned());
        command
    }

    /// Whether this process is a child that [`Sim::test`] started.
    pub fn is_child() -> bool {
        env::var_os(CALL).is_some()
    }

    /// Runs `body` on this machine, by repeating the current test in a child process, and gives
    /// the child's standard error. A test may call this several times, from its own thread.
    ///
    /// In a child, all the test's calls give `None`, and only the one that started it runs its body.
    ///
    /// # Panics
    ///
    /// If `body` does.
    #[track_caller]
    pub fn test(&self, body: impl FnOnce()) -> Option<String> {
        thread_local!(static CALLS: Cell<u32> = const { Cell::new(0) });
        let call = CALLS.replace(CALLS.get() + 1).to_string();
        if let Ok(wanted) = env::var(CALL) {
            if wanted == call {
                body();
                println!("{DONE}");
            }
            return None;
        }
        let thread = std::thread::current();
        let test = thread.name().expect("a test's thread has its name");
        let mut child = self.command(env::current_exe().expect("the test's executable"));
        child.args([test, "--exact", "--include-ignored", "--nocapture"]).env(CALL, call);
        let output = child.output().expect("the test's executable starts");
        let [stdout, stderr] =
            [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
        let passed = output.status.success() && stdout.contains(DONE);
        assert!(passed, "{test} failed ({}) with {:?}\n{stdout}{stderr}", output.status, self.env);
        eprint!("{stderr}");
        Some(stderr.into_owned())
    }
}

/// The costs of each launch so far, from the file that [`Sim::counters`] named.
pub fn read_counters(file: impl AsRef<Path>) -> io::Result<Vec<Counters>> {
    fs::read_to_string(file)?.lines().map(|line| Ok(serde_json::from_str(line)?)).collect()
}

/// A folder in which the stand-ins have the drivers' names.
///
/// # Panics
///
/// As [`Sim::command`] does.
pub fn stand_ins() -> PathBuf {
    let executable = env::current_exe().expect("the running executable");
    let mut candidates = executable.ancestors().map(|folder| folder.join("deps"));
    let deps = candidates.find(|deps| LIBRARIES.iter().all(|it| deps.join(it.0).exists()));
    let folder =
        deps.expect("the stand-ins are in Cargo's deps folder").with_file_name("stand-ins");
    fs::create_dir_all(&folder).expect("Cargo's target folder is writable");
    for (library, names) in LIBRARIES {
        for name in names {
            let target = Path::new("../deps").join(library);
            if let Err(error) = std::os::unix::fs::symlink(target, folder.join(name)) {
                assert_eq!(error.kind(), io::ErrorKind::AlreadyExists, "cannot link {name}");
            }
        }
    }
    folder
}
