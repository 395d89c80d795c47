//! Which library is taken as the driver, on machines with old, broken and oddly placed ones.
//!
//! Some tests need the search to fail, which it would not where a real driver is installed.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use lanesolve_runtime::Error;
use lanesolve_sim::Sim;
use tempfile::TempDir;

use crate::choosing::{choose, chosen, warnings};
use crate::{machine, message};

const HIP_5: &str = "int hipRuntimeGetVersion(int *version) { *version = 50731921; return 0; }";
const CUDA_STUB: &str = "int cuDriverGetVersion(int *version) { return 34; }";

/// A folder of libraries, in which a machine looks for its drivers.
struct Installation(TempDir);

impl Installation {
    fn new() -> Self {
        let this = Self(tempfile::tempdir().unwrap());
        fs::create_dir(this.path("")).unwrap();
        this
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("lib").join(name)
    }

    /// Adds a library from C source, which needs the folder's libraries `needs`.
    fn compiled(self, name: &str, source: &str, needs: &[&str]) -> Self {
        let mut cc = Command::new("cc");
        cc.args(["-shared", "-fPIC", "-x", "c", "-", "-Wl,--no-as-needed", "-L"])
            .arg(self.path(""));
        cc.args(needs.iter().map(|name| format!("-l:{name}"))).arg("-o").arg(self.path(name));
        let mut cc = cc.stdin(Stdio::piped()).spawn().expect("a C compiler");
        cc.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
        assert!(cc.wait().unwrap().success());
        self
    }

    /// Adds a library that needs another, which is then removed.
    fn without_its_dependency(self, name: &str) -> Self {
        let this = self.compiled("libgone.so", "", &[]).compiled(name, "", &["libgone.so"]);
        fs::remove_file(this.path("libgone.so")).unwrap();
        this
    }

    /// Adds the simulated driver of this name.
    fn working(self, name: &str) -> Self {
        std::os::unix::fs::symlink(lanesolve_sim::stand_ins().join(name), self.path(name)).unwrap();
        self
    }

    /// A machine whose loader sees this folder, in place of the simulator's.
    fn on_the_path(&self) -> Sim {
        machine_with_path(&self.path(""))
    }

    /// A machine that knows of this folder only through `ROCM_PATH`.
    fn as_rocm_path(&self) -> Sim {
        machine_with_path(self.0.path()).env("ROCM_PATH", self.0.path())
    }
}

fn machine_with_path(folder: &Path) -> Sim {
    let rest = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let path = [folder.to_owned()].into_iter().chain(std::env::split_paths(&rest));
    machine("sm_90,gfx942").env("LD_LIBRARY_PATH", std::env::join_paths(path).unwrap())
}

#[test]
#[ignore = "needs a machine without GPU drivers"]
fn an_absent_driver_gives_no_warning() {
    let installation = Installation::new().compiled("libcuda.so", CUDA_STUB, &[]);
    for sim in [installation.on_the_path(), installation.as_rocm_path()] {
        sim.test(|| {
            assert!(matches!(choose("cuda"), Err(Error::NoDriver { .. })));
            assert!(matches!(choose("hip"), Err(Error::NoDriver { .. })));
            assert_eq!((chosen("auto").as_str(), warnings()), ("host", vec![]));
        });
    }
}

#[test]
#[ignore = "needs a machine without GPU drivers"]
fn a_driver_whose_dependency_is_missing_is_reported_and_warned_of() {
    let installation = Installation::new()
        .without_its_dependency("libcuda.so.1")
        .compiled("libcuda.so", CUDA_STUB, &[])
        .without_its_dependency("libamdhip64.so.6");
    for (sim, selectors) in [
        (installation.on_the_path(), &["cuda", "hip"][..]),
        (installation.as_rocm_path(), &["hip"]),
    ] {
        sim.test(|| {
            let errors: Vec<_> = selectors.iter().map(|it| message(choose(it))).collect();
            let cause = "is installed, but does not load: libgone.so: cannot open";
            assert!(errors.iter().all(|error| error.contains(cause)), "{errors:?}");
            assert_eq!((chosen("auto").as_str(), warnings()), ("host", errors));
        });
    }
}

#[test]
#[ignore = "needs a machine without GPU drivers"]
fn a_library_that_is_damaged_or_no_driver_is_an_error() {
    let installation = Installation::new().compiled("libcuda.so.1", "", &[]);
    fs::write(installation.path("libamdhip64.so.7"), "").unwrap();
    installation.on_the_path().test(|| {
        assert!(message(choose("cuda")).contains("undefined symbol: cuDriverGetVersion"));
        assert!(matches!(choose("hip"), Err(Error::BrokenDriver { .. })));
    });
}

#[test]
fn an_old_or_broken_library_hides_no_good_one() {
    let installation = Installation::new()
        .compiled("libcuda.so", CUDA_STUB, &[])
        .working("libcuda.so.1")
        .compiled("libamdhip64.so", HIP_5, &[])
        .without_its_dependency("libamdhip64.so.7")
        .working("libamdhip64.so.6");
    installation.on_the_path().test(|| {
        assert_eq!([chosen("cuda"), chosen("hip")], ["cuda:0", "hip:0"]);
        let maps = fs::read_to_string("/proc/self/maps").unwrap();
        assert!(!maps.contains("/libamdhip64.so\n"), "the old one brings old dependencies");
    });
}

#[test]
fn rocm_path_is_searched() {
    let installation = Installation::new().working("libamdhip64.so.6");
    installation.as_rocm_path().test(|| assert_eq!(chosen("hip"), "hip:0"));
}

#[test]
fn the_callers_own_runtime_is_used_even_if_another_is_better() {
    let installation =
        Installation::new().compiled("libamdhip64.so", HIP_5, &[]).working("libamdhip64.so.7");
    installation.on_the_path().test(|| {
        // SAFETY: it is the library above, which has no initialiser.
        let _callers = unsafe { libloading::Library::new("libamdhip64.so") }.unwrap();
        assert!(message(choose("hip")).contains("version 5.7"));
    });
}
