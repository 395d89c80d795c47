//! Runs the quick selection of `lanesolve check` on the CPU and on each kind of simulated GPU, and
//! checks what only the simulator can see.

#![cfg(feature = "cli")]

use std::process::Output;

use lanesolve::Solver;
use lanesolve_sim::{Probe, Sim};
use serde_json::Value;

const GPUS: [(&str, &str); 3] = [("sm_90", "cuda"), ("gfx942", "hip"), ("gfx1100", "hip")];

fn run(sim: &Sim, args: &[&str]) -> Output {
    let mut command = sim.command(env!("CARGO_BIN_EXE_lanesolve"));
    for variable in ["LANESOLVE_DEVICE", "LANESOLVE_OFFLOAD", "OMP_TARGET_OFFLOAD"] {
        command.env_remove(variable);
    }
    command.arg("check").args(args).output().unwrap()
}

/// The report of a run in which no case failed.
fn report(sim: &Sim, args: &[&str]) -> Value {
    let output = run(sim, &[args, &["--json"]].concat());
    let errors = String::from_utf8_lossy(&output.stderr);
    let report: Value = serde_json::from_slice(&output.stdout).expect(&errors);
    let failed: Vec<_> = list(&report["devices"]).flat_map(|it| cases(it, &["failed"])).collect();
    assert!(failed.is_empty() && output.status.success(), "{failed:#?}\n{errors}");
    report
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().unwrap().iter()
}

fn cases<'a>(device: &'a Value, results: &[&str]) -> Vec<&'a Value> {
    list(&device["cases"]).filter(|case| results.iter().any(|it| case["result"] == *it)).collect()
}

/// Every group of the suite must have run something, and no case may be left out for want of memory.
fn conforms(gpu: &str, selector: &str) -> Value {
    let report = report(&Sim::new(gpu), &["--device", selector]);
    assert_ne!(list(&report["devices"]).count(), 0);
    for device in list(&report["devices"]) {
        assert_eq!(device["simulated"], !gpu.is_empty());
        let ran = cases(device, &["passed", "reduced"]);
        for group in [
            "orders",
            "batch-sizes",
            "layouts",
            "lapack",
            "options",
            "mask",
            "hard",
            "kernels",
            "joins",
        ] {
            let is_in_group = |case: &&Value| case["name"].as_str().unwrap().starts_with(group);
            assert!(ran.iter().any(is_in_group), "nothing of {group} ran");
        }
        for case in cases(device, &["skipped"]) {
            assert!(!case["name"].as_str().unwrap().starts_with("hard"), "{case}");
        }
    }
    report
}

#[test]
fn every_image_that_this_cpu_has_the_features_for_conforms() {
    for reason in list(&conforms("", "host")["not_checked"]) {
        assert!(reason.as_str().unwrap().contains("the CPU lacks"), "{reason}");
    }
}

#[test]
fn simulated_sm_90_conforms() {
    conforms("sm_90", "cuda");
}

#[test]
fn simulated_gfx942_conforms() {
    conforms("gfx942", "hip");
}

#[test]
fn simulated_gfx1100_conforms() {
    conforms("gfx1100", "hip");
}

#[test]
fn without_a_selector_each_device_is_checked_or_accounted_for() {
    let report = report(&Sim::new("sm_61,sm_90,gfx942"), &["--only", "hard/zero-diagonal"]);
    let mut devices: Vec<_> = list(&report["devices"]).map(|it| &it["device"]).collect();
    devices.dedup();
    assert_eq!(devices, ["host", "cuda:1", "hip:0"]);
    assert!(list(&report["devices"]).all(|device| cases(device, &["passed"]).len() == 2));
    assert!(report["not_checked"].to_string().contains("before Volta"));
}

#[test]
fn an_unknown_case_or_an_absent_device_is_an_error() {
    for (args, cause) in [(["--only", "har"], "\"har\""), (["--device", "cuda"], "no device")] {
        let output = run(&Sim::new(""), &args);
        assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0));
        assert!(String::from_utf8_lossy(&output.stderr).contains(cause));
    }
}

#[test]
fn a_failing_device_fails_its_case_and_the_command() {
    let args = ["--device", "cuda", "--only", "layouts/f64"];
    // The device is open by this call, and nothing is being freed yet, which would ignore a failure.
    let output = run(&Sim::new("sm_90").fail_call(100), &args);
    assert_eq!(output.status.code(), Some(3));
    assert!(String::from_utf8_lossy(&output.stdout).contains("FAILED  layouts/f64"));
}

#[test]
fn empty_calls_launch_nothing() {
    for (gpu, selector) in GPUS {
        let launches = |case| {
            let file = tempfile::NamedTempFile::new().unwrap();
            report(&Sim::new(gpu).counters(&file), &["--device", selector, "--only", case]);
            // Least squares finds the rank even if there is no right-hand side.
            let launches = lanesolve_sim::read_counters(&file).unwrap();
            launches.iter().filter(|it| !it.kernel.starts_with("lstsq")).count()
        };
        assert_eq!([launches("hard/empty"), launches("hard/zero-diagonal")], [0, 2]);
    }
}

#[test]
fn a_status_left_on_the_device_needs_no_synchronisation() {
    for (gpu, selector) in GPUS {
        Sim::new(gpu).test(|| {
            let probe = if selector == "cuda" { Probe::cuda() } else { Probe::hip() };
            let device = lanesolve::open(selector).unwrap();
            let (solver, stream) =
                (Solver::with_device(1, &device).unwrap(), device.stream().unwrap());
            let [mut a, mut x] = [(); 2].map(|()| device.buffer::<f64>(1).unwrap());
            let (mut status, mut seen) = (device.buffer(1).unwrap(), [0]);
            stream.fill(&mut a, 0.0).unwrap();
            stream.fill(&mut x, 1.0).unwrap();

            let before = probe.stats().synchronisations;
            solver.on(&stream).solve_in_place(&a, &mut x, &mut status).unwrap();
            assert_eq!(probe.stats().synchronisations, before);
            assert!(probe.is_pending(stream.as_raw() as u64));
            stream.download(&status, &mut seen).unwrap();
            assert_eq!(seen, [1]);
        });
    }
}
