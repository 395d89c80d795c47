//! `lanesolve demo`, `lanesolve bench` and the GPU kit, on the host and on simulated GPUs. No time
//! is judged.

mod kit;
mod rig;

use std::process::Command;

use lanesolve::internals::ops::{Method, Op};
use rig::{add_cublas, exits, has, on};
use serde_json::Value;
use tempfile::TempDir;

fn lanesolve(gpus: &str, arguments: &str) -> Command {
    on(gpus, env!("CARGO_BIN_EXE_lanesolve"), arguments)
}

#[track_caller]
fn json(command: &mut Command) -> Value {
    serde_json::from_str(&exits(0, command.arg("--json"))[0]).unwrap()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

/// `bench` on an sm_90 whose cuBLAS is the stand-in, compiled with `define`.
fn with_cublas(define: &str, arguments: &str) -> (TempDir, Command) {
    let mut command = lanesolve("sm_90", &format!("bench --sizes 3,9 {arguments}"));
    let folder = TempDir::new().unwrap();
    add_cublas(&mut command, folder.path(), define);
    (folder, command)
}

#[test]
fn the_demo_shows_its_device_accuracy_and_speed() {
    let [out, err] = exits(0, &mut lanesolve("", "demo --systems 50 --threads 1"));
    has(&out, &["host (", "threads: 1", "image", "0.6574115", "backward error", "per second"]);
    has(&err, &["50 separations"]);
    assert_eq!(exits(0, &mut lanesolve("", "demo --systems 4 --quiet"))[1], "");
    has(&exits(1, &mut lanesolve("", "demo --device cuda"))[1], &["error: "]);
    exits(2, &mut lanesolve("", "demo --systems 2"));
}

#[test]
fn the_demo_has_the_same_bits_on_every_device() {
    let host = json(&mut lanesolve("", "demo --systems 3"));
    assert_eq!(host["simulated"], false);
    assert!((number(&host["values"][5]["computed"]) - 0.80461058).abs() < 1e-8);
    for (gpu, device) in [("sm_90", "cuda:0"), ("gfx942", "hip:0")] {
        let report = json(&mut lanesolve(gpu, "demo"));
        assert_eq!((&report["device"], &report["simulated"]), (&device.into(), &true.into()));
        assert_eq!(report["values"], host["values"]);
        assert_eq!(report["backward_error"], host["backward_error"]);
    }
}

#[test]
fn bench_compares_the_kernels_of_the_host() {
    let arguments = "bench --sizes 3,17 --types f64,f32 --systems 1001 --threads 2 --kernels";
    let report = json(&mut lanesolve("", arguments));
    assert_eq!(report["cublas_absent"], "this is not a CUDA device");
    let rows = report["results"].as_array().unwrap();
    assert_eq!(rows.len(), 4);
    for (row, bytes) in rows.iter().zip([120.0, 2584.0, 60.0, 1292.0]) {
        let kernels = row["kernels"].as_array().unwrap();
        assert!(kernels.len() > 1 || report["image"] == "x86-64", "{row}");
        for kernel in kernels {
            let each = number(&kernel["bytes_per_second"]) / number(&kernel["systems_per_second"]);
            assert!((each - bytes).abs() < 1e-6, "{kernel}");
            assert_eq!(kernel["backward_error"], kernels[0]["backward_error"]);
        }
    }
    exits(2, &mut lanesolve("", "bench --sizes 99999"));
    exits(2, &mut lanesolve("", "bench --sizes 3x0"));
}

#[test]
fn bench_says_that_simulated_times_mean_nothing() {
    let [out, err] = exits(0, &mut lanesolve("gfx942", "bench --sizes 3,16 --kernels"));
    has(&out, &["hip:0", "absent: ", "(90%)", "(70%)", "(6)", "x the first", "mean nothing"]);
    has(&err, &["warning: the device is simulated"]);
}

#[test]
fn bench_runs_and_verifies_cublas() {
    let report = json(&mut with_cublas("RIGHT", "--types f64,f32 --rounds 2").1);
    assert_eq!(report["cublas"], "12.9.3");
    for (row, limit) in [(1, 1e-15), (3, 1e-6)] {
        let row = &report["results"][row];
        assert!((1e-20..limit).contains(&number(&row["cublas"]["backward_error"])), "{row}");
        assert!(number(&row["kernels"][0]["times_cublas"]) > 0.0, "{row}");
    }
}

#[test]
fn bench_refuses_a_wrong_or_incomplete_cublas() {
    let [out, err] = exits(1, &mut with_cublas("WRONG", "--types f64").1);
    assert_eq!(out, "");
    has(&err, &["error: cuBLAS in f64 at n = 3: the backward error is"]);
    let [_, err] = exits(1, &mut with_cublas("NO_F32", "--types f32").1);
    has(&err, &["the library lacks cublasSgetrfBatched"]);
}

#[test]
fn bench_goes_on_without_a_cublas_that_does_not_start() {
    let report = json(&mut with_cublas("cublasCreate_v2=hidden", "--types f64").1);
    assert_eq!(report["cublas_absent"], "the library lacks cublasCreate_v2");
    assert!(report["results"][1]["cublas"].is_null());
}

#[test]
fn bench_runs_and_verifies_every_operation_in_both_orders() {
    for order in ["--types f32", "--column-major"] {
        let report = json(&mut with_cublas("RIGHT", &format!("--ops all --systems 2 {order}")).1);
        let rows = report["results"].as_array().unwrap();
        assert_eq!(rows.len(), 2 * Op::ALL.len());
        for (row, op) in rows.iter().step_by(2).zip(Op::ALL) {
            assert_eq!(row["op"], op.name());
            let lacks_peer = op.method() != Method::Lu
                || matches!(op, Op::Determinant | Op::LogDeterminant | Op::Rcond);
            assert_eq!(row["cublas"].is_null(), lacks_peer, "{row}");
        }
    }
}

#[test]
fn bench_credits_an_operation_with_each_of_its_operands() {
    let report = json(&mut lanesolve("", "bench --sizes 3 --systems 9 --ops Factor,Determinant"));
    for (row, bytes) in [(0, 72.0 + 72.0 + 12.0), (1, 72.0 + 8.0)] {
        let kernel = &report["results"][row]["kernels"][0];
        let each = number(&kernel["bytes_per_second"]) / number(&kernel["systems_per_second"]);
        assert!((each - bytes).abs() < 1e-6, "{kernel}");
    }
}

#[test]
fn with_csv_bench_keeps_the_figures_of_those_that_did_not_fail() {
    let [out, err] = exits(3, &mut with_cublas("WRONG", "--csv --ops SolveOne,Factor").1);
    has(&err, &["cuBLAS in f64 at n = 9: the backward", "Factor: cuBLAS in f64 at n = 3: the res"]);
    let lines = Vec::from_iter(out.lines().map(|line| Vec::from_iter(line.split(','))));
    assert!(lines.iter().all(|line| line.len() == lines[0].len()), "{out}");
    assert_eq!(Vec::from_iter(lines.iter().map(|line| line[4]))[1..], ["chosen"; 4]);
}
