//! The script of `cargo xtask gpu-kit`, from end to end. Its `lanesolve` is a wrapper around the real
//! one, with which a test makes chosen steps fail or hang.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};

use lanesolve::internals::ops::Op;
use tempfile::TempDir;

use crate::rig::{add_cublas, exits, has, on};

struct Kit(TempDir);

impl Kit {
    /// `faults` are arms of a shell's `case`, which matches the arguments of each call.
    fn new(faults: &str) -> Self {
        let this = Self(TempDir::new().unwrap());
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/xtask/src/kit/run.sh");
        std::os::unix::fs::symlink(script, this.0.path().join("run.sh")).unwrap();
        let real = env!("CARGO_BIN_EXE_lanesolve");
        this.add_program(
            "lanesolve",
            &format!("case \"$*\" in {faults} esac; exec '{real}' \"$@\""),
        );
        this.add_program("python3", "");
        this
    }

    fn add_program(&self, name: &str, text: &str) {
        let path = self.0.path().join(name);
        fs::write(&path, format!("#!/bin/sh\n{text}\n")).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn run(&self, gpus: &str, arguments: &str) -> Command {
        let (folder, path) = (self.0.path(), std::env::var("PATH").unwrap());
        let mut command = on(gpus, folder.join("run.sh"), arguments);
        command.current_dir(folder).env("PATH", format!("{}:{path}", folder.display()));
        command
    }

    fn result(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join("results").join(name)).unwrap()
    }
}

#[test]
fn every_part_runs_although_one_step_fails_and_one_hangs() {
    let kit = Kit::new(
        "*--only\\ layouts/f64) export LANESOLVE_SIM_FAIL_CALL=100 ;; \
         *--only\\ kernels/solve_f32_3,*) exec sleep 600 ;;",
    );
    // It skips the tool's options, and finds a race in one kernel.
    kit.add_program(
        "compute-sanitizer",
        "case \"$*\" in *racecheck*solve_f32_3) exit 9 ;; esac; shift 6; exec \"$@\"",
    );
    let cases = "/solve_f(32|64)_3$|^layouts/f64|^hard/zero-diagonal|^joins/dirty";
    let mut run = kit.run("sm_90", &format!("--sizes 3 --step-seconds 25 --cases {cases}"));
    add_cublas(&mut run, kit.0.path(), "RIGHT");
    let [out, err] = exits(3, &mut run);
    assert_eq!(err, "");

    let (report, steps) = (kit.result("report.txt"), kit.result("steps.csv"));
    assert!(out.ends_with(&report) && !report.contains("MISSING"), "{out}");
    let mut bad = Vec::from_iter(steps.lines().skip(1).filter(|it| !it.contains(",passed,")));
    bad.iter_mut().for_each(|line| *line = line.rsplit_once(',').unwrap().0);
    let expected = [
        "kernels,solve_f32_3,HUNG",
        "cases,layouts-f64,FAILED",
        "sanitizer,racecheck-solve_f32_3,FAILED",
    ];
    assert_eq!(bad, expected);
    has(&steps, &["kernels,solve_f64_3,", "cases,hard,", "sanitizer,synccheck-solve_f64_3,"]);
    has(&report, &["HUNG: kernels/solve_f32_3", "FAILED: cases/layouts-f64", "IS SIMULATED"]);
    has(&report, &["(90%)", "best of", "f32 Inverse", "column-major", "A tie at every pivot"]);
    has(
        &report,
        &["skipped joins/dirty-workspace", "cuBLAS, cached", "through the GPU", "on the CPU"],
    );
    has(&kit.result("log.txt"), &["FAILED  layouts/f64", "reduced occupancy/solve_f64_3"]);

    let timings = kit.result("timings.csv");
    has(&timings, &["part,op,type,n,", "solve,SolveOne,f32,3,5,peer,cuBLAS,", ",other,any_f64"]);
    for op in Op::ALL {
        has(&timings, &[&format!("operations,{},f32,3,5,chosen,", op.name())]);
    }
}

#[test]
fn the_report_names_the_fastest_kernel_at_each_size_that_has_a_rival() {
    let kit = Kit::new(
        "*--list) echo kernels/solve_f64_17to20_rival_4x5; exit ;; \
         *--sizes\\ 20*--kernels) \
           echo SolveOne,f64,20,5,chosen,slow,9e2,1,0.2,1,1,,; \
           echo SolveOne,f64,20,5,other,fast,1.8e3,1,0.4,1,1,,; \
           echo SolveOne,f64,20,5,other,between,1e3,1,0.3,1,1,,; \
           echo SolveOne,f64,20,5,peer,cuBLAS,5e3,1,0.9,,1,,; exit ;;",
    );
    exits(0, &mut kit.run("gfx942", "--sizes 3 --parts rivals"));
    let report = kit.result("report.txt").split_whitespace().collect::<Vec<_>>().join(" ");
    has(&report, &["hip:0", "f64 20 fast 40% of copy, best of 3, 2.00 x slow CHANGE", "f32 3 "]);
}

#[test]
fn a_missing_cublas_is_announced_at_once_and_at_the_end() {
    let kit = Kit::new("");
    let mut run = kit.run("sm_90", "--sizes 3 --parts solve");
    add_cublas(&mut run, kit.0.path(), "cublasCreate_v2=hidden");
    let [out, _] = exits(0, &mut run);
    assert_eq!(out.matches("CUBLAS IS MISSING").count(), 2, "{out}");
    has(&kit.result("timings.csv"), &["solve,SolveOne,f64,3,5,chosen,"]);
}

#[test]
fn each_python_library_that_passes_its_check_is_raced() {
    let kit = Kit::new("");
    let [out, _] = exits(0, &mut kit.run("gfx942", "--parts python --out none"));
    has(&out, &["Python was not checked"]);

    kit.add_program(
        "python3",
        "case \"$*\" in *find_spec*) echo torch jax ;; *check\\ jax*) exit 1 ;; \
         *python/arrays.py\\ race*) echo race: solve on $4 $5 ;; esac",
    );
    exits(3, &mut kit.run("gfx942", "--parts python"));
    has(
        &kit.result("report.txt"),
        &["linalg.\nsolve on torch hip:0\n\n", "FAILED: python/check-jax"],
    );
}

/// Its steps of the part `solve` print one figure, and never end.
fn stuck() -> Kit {
    Kit::new("*--csv*) echo op,type,n; echo SolveOne,f64,3,5,chosen,kept; exec sleep 600 ;;")
}

#[test]
fn the_run_ends_at_its_limit_and_lists_what_it_left_out() {
    let kit = stuck();
    exits(0, &mut kit.run("sm_90", "--sizes 3,4 --parts solve --seconds 15"));
    has(&kit.result("steps.csv"), &["solve,3,cut short,", "solve,4,not run,"]);
    has(&kit.result("timings.csv"), &["solve,SolveOne,f64,3,5,chosen,kept"]);
}

#[test]
fn an_interrupted_run_stops_its_step_and_reports() {
    let kit = Kit::new("*--csv*) echo $$ > pipe; exec sleep 600 ;;");
    let pipe = kit.0.path().join("pipe");
    exits(0, Command::new("mkfifo").arg(&pipe));
    let mut run = kit.run("sm_90", "--parts solve").stdout(Stdio::null()).spawn().unwrap();
    let step = BufReader::new(fs::File::open(pipe).unwrap()).lines().next().unwrap().unwrap();
    // SAFETY: the call has no preconditions, and the process is our child.
    unsafe { libc::kill(run.id().cast_signed(), libc::SIGTERM) };
    assert_eq!(run.wait().unwrap().code(), Some(130));
    has(&kit.result("report.txt"), &["1 cut short", "INTERRUPTED"]);
    assert!(!Path::new("/proc").join(step).exists());
}

#[test]
fn a_run_that_cannot_start_says_why() {
    let kit = Kit::new("");
    for (arguments, cause) in [
        ("--seconds soon", "positive number"),
        ("--sizes 3,", "a list"),
        ("--parts solves", "no part 'solves'"),
        ("--device", "lacks its value"),
    ] {
        has(&exits(2, &mut kit.run("sm_90", arguments))[1], &[cause]);
    }
    has(&exits(1, &mut kit.run("sm_61", "--out results"))[1], &["no usable GPU", "before Volta"]);
    has(&exits(1, &mut kit.run("sm_90", "--out results"))[1], &["results is not empty"]);
}
