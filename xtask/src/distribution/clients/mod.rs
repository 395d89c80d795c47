//! `cargo xtask check-clients`: builds C, CMake, Fortran and MPI programs against an installed
//! tree, as a user would, and runs them. A missing tool fails the command, except for nvcc.

mod in_kernel;
mod sundials;

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use lanesolve_sim::Sim;

use super::{VERSION, Workspace, expect, install, run};

const C_FLAGS: [&str; 5] = ["-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror"];
const SOLVED: &str = "status 0: x = (1, 2)\nstatus 2: x = (nan, nan)";
const CONVERGED: &str = "the last cell has 6.000 8.000";
/// The Fortran module, once [`Tree::fortran`] has compiled it.
const MODULE: &str = "lanesolve.o";
const BEHAVED: &str = "all calls behaved";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Check this installed tree, instead of installing a debug build in a temporary folder
    #[arg(long, value_name = "DIR")]
    prefix: Option<PathBuf>,
    /// Check the SUNDIALS modules with this installation of SUNDIALS too
    #[arg(long, value_name = "DIR")]
    sundials: Option<PathBuf>,
}

pub(crate) fn main(args: &Args) -> Result<()> {
    let work = tempfile::tempdir()?;
    let prefix = match &args.prefix {
        Some(prefix) => prefix.canonicalize()?,
        None => {
            let [installed, moved] = ["installed", "moved"].map(|name| work.path().join(name));
            install::main(&install::Args { prefix: installed.clone(), debug: true })?;
            fs::rename(installed, &moved)?;
            moved
        }
    };
    let tree = Tree { root: Workspace::read()?.root, prefix, work: work.path() };
    expect(
        "the program",
        tree.command(tree.prefix.join("bin/lanesolve")).arg("--version"),
        VERSION,
    )?;
    tree.exports()?;
    tree.c()?;
    tree.device_library()?;
    tree.header()?;
    tree.nvcc()?;
    tree.fortran()?;
    tree.plasticity()?;
    tree.guest()?;
    tree.cmake()?;
    tree.sundials(None)?;
    if let Some(other) = &args.sundials {
        tree.sundials(Some(&other.canonicalize()?))?;
    }
    tree.mpi()
}

struct Tree<'a> {
    root: PathBuf,
    prefix: PathBuf,
    work: &'a Path,
}

impl Tree<'_> {
    /// A command that sees the installed libraries, and not those that cargo has just built.
    fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.work);
        command.env("LD_LIBRARY_PATH", self.prefix.join("lib"));
        command.env("PKG_CONFIG_PATH", self.prefix.join("lib/pkgconfig"));
        command
    }

    /// [`Tree::command`] on a machine with two simulated NVIDIA GPUs.
    fn simulated(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Sim::new("sm_90,sm_80").command(program);
        command.current_dir(self.work);
        command
    }

    fn pkg_config(&self, what: &[&str]) -> Result<Vec<String>> {
        let words = run(self.command("pkg-config").args(what).arg("lanesolve"))?;
        Ok(words.split_whitespace().map(str::to_owned).collect())
    }

    /// Builds a file of the checkout with pkg-config's flags, and gives the program.
    fn build(&self, compiler: &str, flags: &[&str], source: &str) -> Result<PathBuf> {
        let program = self.work.join(format!("{compiler}-{}.out", source.replace('/', "-")));
        let mut build = self.command(compiler);
        build.args(flags).arg(self.root.join(source)).arg("-o").arg(&program);
        build.arg(format!("-Wl,-rpath,{}", self.prefix.join("lib").display()));
        run(build
            .args(self.pkg_config(&["--cflags", "--libs"])?)
            .args(["-lm", "-ldl", "-pthread"]))?;
        Ok(program)
    }

    fn exports(&self) -> Result<()> {
        let symbols = ["--dynamic", "--defined-only", "--format=just-symbols"];
        let symbols =
            run(self.command("nm").args(symbols).arg(self.prefix.join("lib/liblanesolve.so")))?;
        let exported: BTreeSet<&str> = symbols.lines().collect();
        for (file, own) in [("lanesolve.h", &[][..]), ("lanesolve.f90", &["lanesolve_text"])] {
            let text = fs::read_to_string(self.prefix.join("include").join(file))?;
            let code = text.lines().filter(|line| !line.trim_start().starts_with('!'));
            let words = code.flat_map(|line| line.split([' ', '*']));
            let names = words.filter_map(|word| Some(word.split_once('(')?.0));
            let declared =
                names.filter(|name| name.starts_with("lanesolve_") && !own.contains(name));
            let declared: BTreeSet<&str> = declared.collect();
            let odd: Vec<_> = declared.symmetric_difference(&exported).collect();
            ensure!(odd.is_empty(), "{file} and the shared library disagree on {odd:?}");
            println!("passed: {file} declares the {} exports", exported.len());
        }
        Ok(())
    }

    fn c(&self) -> Result<()> {
        let example = self.build("cc", &C_FLAGS, "examples/c/solve.c")?;
        expect("C", &mut self.command(example), SOLVED)?;
        let example = self.build("c++", &["-Wall", "-Werror", "-xc++"], "examples/c/solve.c")?;
        expect("C++", &mut self.command(example), SOLVED)?;

        let client = self.build("cc", &C_FLAGS, "tests/embed/host.c")?;
        expect("every call from C", &mut self.command(&client), BEHAVED)?;
        let mut valgrind = self.command("valgrind");
        valgrind.args(["--quiet", "--error-exitcode=9", "--leak-check=full"]);
        expect("every call from C, under valgrind", valgrind.arg(client), BEHAVED)?;

        let client = self.build("cc", &C_FLAGS, "tests/embed/cuda.c")?;
        expect("device pointers from C, simulated", &mut self.simulated(client), BEHAVED)
    }

    fn fortran(&self) -> Result<()> {
        let module = self.pkg_config(&["--variable=fortran"])?.concat();
        let strict = ["-std=f2018", "-Wall", "-Werror", "-fcheck=all"];
        run(self.command("gfortran").args(strict).args(["-c", &module]))?;
        let build = |source| self.build("gfortran", &[&strict[..], &[MODULE]].concat(), source);
        expect("Fortran", &mut self.command(build("examples/fortran/newton.f90")?), CONVERGED)?;
        let client = build("tests/embed/calls.f90")?;
        expect("the C API from Fortran", &mut self.command(client), BEHAVED)?;

        let client = build("tests/embed/generics.f90")?;
        expect("Fortran's generics", self.command(&client).arg("host"), BEHAVED)?;
        expect("Fortran's generics, simulated", self.simulated(&client).arg("cuda"), BEHAVED)?;
        let output = self.command(&client).args(["host", "without-stat"]).output()?;
        let says_why = String::from_utf8_lossy(&output.stderr).contains("lanesolve: trans is X");
        ensure!(!output.status.success() && says_why, "an error without stat: {output:?}");
        println!("passed: without stat, an error stops the program and says why");

        let client = build("tests/embed/cuda.f90")?;
        expect("device arrays from Fortran, simulated", &mut self.simulated(client), BEHAVED)
    }

    fn plasticity(&self) -> Result<()> {
        let update = self.root.join("examples/plasticity/fortran/update.f90").display().to_string();
        let flags = ["-std=f2018", "-Wall", "-Werror", "-O2", MODULE, &update];
        let example = self.build("gfortran", &flags, "examples/plasticity/fortran/main.f90")?;
        // A wrong Jacobian would find the same stresses, in more iterations.
        let agree = "200000 points agree with the radial return, after 2.25 iterations";
        expect("plasticity in Fortran", self.command(&example).arg("host"), agree)?;
        let mut simulated = self.simulated(example);
        expect("the same, simulated", simulated.args(["cuda", "300"]), "300 points agree")
    }

    /// What docs/threads.md promises to the program that hosts the library.
    fn guest(&self) -> Result<()> {
        let client = |compiler, flags: &[&str], name| {
            let program = self.build(compiler, flags, &format!("tests/embed/guest/{name}"))?;
            let mut command = self.command(program);
            for variable in ["LANESOLVE_THREADS", "RAYON_NUM_THREADS", "OMP_NUM_THREADS"] {
                command.env_remove(variable);
            }
            anyhow::Ok(command)
        };
        for (check, name) in [
            ("the number of threads", "count.c"),
            ("callers on several threads", "callers.c"),
            ("solving after a fork", "fork.c"),
            ("limits on threads and memory", "limits.c"),
        ] {
            expect(check, &mut client("cc", &C_FLAGS, name)?, BEHAVED)?;
        }
        for compiler in ["cc", "clang-19"] {
            let mut bound = client(compiler, &[&C_FLAGS[..], &["-fopenmp"]].concat(), "openmp.c")?;
            bound.env("OMP_PROC_BIND", "true").env("OMP_PLACES", "threads");
            bound.arg(std::thread::available_parallelism()?.to_string());
            expect(&format!("bound OpenMP threads, with {compiler}"), &mut bound, BEHAVED)?;
        }
        // The program names none of the library's symbols, so this leaves it unlinked.
        let mut host = client("cc", &[&C_FLAGS[..], &["-Wl,--as-needed"]].concat(), "unload.c")?;
        expect("unloading 200 times", host.arg(self.prefix.join("lib/liblanesolve.so")), BEHAVED)?;

        let baseline = format!("host:{}", crate::device_library::baseline()?.name);
        for selector in ["host", &baseline] {
            let check = format!("floating-point flags on {selector}");
            expect(&check, client("cc", &C_FLAGS, "flags.c")?.arg(selector), BEHAVED)?;
        }
        let output = client("gfortran", &[MODULE], "stop.f90")?.output()?;
        ensure!(output.status.success() && output.stderr.is_empty(), "at STOP: {output:?}");
        println!("passed: gfortran has nothing to report at STOP");
        Ok(())
    }

    fn cmake(&self) -> Result<()> {
        for (language, programs, expected) in [
            ("c", &["solve", "solve-static", "in-place"][..], SOLVED),
            ("cpp", &["solve"], SOLVED),
            ("fortran", &["newton"], CONVERGED),
        ] {
            let mut configure = self.command("cmake");
            configure.arg("-S").arg(self.root.join("examples").join(language));
            run(configure.args(["-B", language]).env("CMAKE_PREFIX_PATH", &self.prefix))?;
            run(self.command("cmake").args(["--build", language]))?;
            for name in programs {
                let mut program = self.command(self.work.join(language).join(name));
                expect(&format!("CMake: {name}"), program.env_remove("LD_LIBRARY_PATH"), expected)?;
            }
        }
        Ok(())
    }

    fn mpi(&self) -> Result<()> {
        let program = self.build("mpicc", &C_FLAGS, "examples/mpi/ranks.c")?;
        let solve = |mut mpirun: Command, ranks: &str, selector: &str, says: &str| {
            let file = self.work.join(format!("{ranks}-{selector}.bin").replace(':', "-"));
            // CI runs as root, on few cores. The ranks talk through memory, on this machine alone.
            mpirun.args(["--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader"]);
            mpirun.args(["--timeout", "120", "-n", ranks]).arg(&program).arg(selector).arg(&file);
            let text = run(&mut mpirun)?;
            ensure!(text.contains("11 of 1001 systems failed") && text.contains(says), "{text}");
            Ok(fs::read(file)?)
        };
        let one = solve(self.command("mpirun"), "1", "host", "rank 0 solves 1001 systems on host")?;
        ensure!(one.len() == 1001 * 9 * 8, "one rank wrote {} bytes", one.len());
        for (mpirun, selector, says, place) in [
            (self.command("mpirun"), "host", "rank 1 solves 501 systems on host", "the CPU"),
            (
                self.simulated("mpirun"),
                "cuda:local-rank",
                "rank 1 solves 501 systems on cuda:1",
                "simulated GPUs",
            ),
        ] {
            ensure!(
                solve(mpirun, "2", selector, says)? == one,
                "two ranks on {place} give other bits"
            );
            println!("passed: two MPI ranks on {place} give the bits of one");
        }
        Ok(())
    }
}
