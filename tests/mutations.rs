//! The simulator can fail: mistakes planted in the catalogue's own PTX and AMD code are caught.

#![cfg(target_os = "linux")]

use lanesolve::Solver;
use lanesolve_sim::{Probe, Sim};

const N: usize = 16;
const SYSTEMS: usize = 11;

fn solve(selector: &str, n: usize) -> lanesolve::Result<Vec<f64>> {
    let a: Vec<f64> = (0..SYSTEMS * n * n).map(|at| ((at * at) as f64).sin()).collect();
    let (mut x, mut status) = (vec![0.0; SYSTEMS * n], [0; SYSTEMS]);
    let solver = Solver::with_device(n, &lanesolve::open(selector)?)?;
    solver.solve(&a, &a[..SYSTEMS * n], &mut x, &mut status)?;
    assert_eq!(status, [0; SYSTEMS]);
    Ok(x)
}

/// Replaces each line that holds `instruction`, and expects one of `findings` under every seed.
fn plant(instruction: &'static str, edit: fn(&str) -> String, findings: &[&str]) {
    for seed in 0..4 {
        let stderr = Sim::new("sm_80").seed(seed).test(|| {
            Probe::edit_ptx(move |ptx| {
                let line =
                    |line: &str| if line.contains(instruction) { edit(line) } else { line.into() };
                ptx.lines().map(line).collect::<Vec<_>>().join("\n")
            });
            solve("cuda", N).unwrap_err();
        });
        let found =
            |it: String| findings.iter().any(|kind| it.contains(&format!("simulator: {kind}")));
        assert!(stderr.is_none_or(found), "expected one of {findings:?}");
    }
}

/// Moves the address in a line on by some bytes.
fn shifted(line: &str, bytes: i64) -> String {
    let (before, rest) = line.split_once('[').unwrap();
    let (address, after) = rest.split_once(']').unwrap();
    let (base, offset) = address.split_once('+').unwrap_or((address, "0"));
    format!("{before}[{base}+{}]{after}", offset.parse::<i64>().unwrap() + bytes)
}

#[test]
fn the_untouched_kernel_gives_the_bits_of_the_cpu() {
    for seed in 0..4 {
        Sim::new("sm_80").seed(seed).test(|| {
            Probe::edit_ptx(str::to_owned);
            assert_eq!(solve("cuda", N).unwrap(), solve("host", N).unwrap());
        });
    }
}

#[test]
fn removed_warp_barriers_are_caught() {
    plant("bar.warp.sync", |_| String::new(), &["data race", "uninitialised"]);
}

#[test]
fn removed_block_barriers_are_caught() {
    plant("barrier.sync", |_| String::new(), &["data race", "uninitialised"]);
}

#[test]
fn a_removed_wait_for_copies_is_caught() {
    plant("cp.async.wait_all", |_| String::new(), &["uninitialised"]);
}

#[test]
fn a_wrong_mask_is_caught() {
    plant("bar.warp.sync", |_| "bar.warp.sync 0xffff;".into(), &["bad mask"]);
}

#[test]
fn a_barrier_of_too_few_lanes_is_caught() {
    let alone = |_: &str| "bar.warp.sync %lanemask_eq;".into();
    plant("bar.warp.sync", alone, &["data race", "uninitialised"]);
}

#[test]
fn an_index_off_by_one_is_caught() {
    // The widest store has 16 bytes, and stays aligned.
    plant("st.global", |line| shifted(line, -16), &["out-of-range"]);
    plant(
        "ld.shared.b64",
        |line| shifted(line, 8),
        &["out-of-range", "data race", "uninitialised"],
    );
}

mod amd {
    use super::{N, Probe, Sim, solve};

    const CHIPS: [&str; 2] = ["gfx942", "gfx1100"];
    /// A system of this order takes more than one wave.
    const WIDE: usize = 65;

    /// Edits each instruction that starts with one of `prefixes`, and expects one of `findings`.
    fn plant(n: usize, prefixes: &'static [&str], edit: fn(&str) -> String, findings: &[&str]) {
        for chip in CHIPS {
            let stderr = Sim::new(chip).test(|| {
                Probe::edit_amdgcn(move |code| {
                    let chosen = |line: &str| prefixes.iter().any(|it| line.starts_with(it));
                    let line = |line: &str| if chosen(line) { edit(line) } else { line.into() };
                    code.lines().map(line).collect::<Vec<_>>().join("\n")
                });
                solve("hip", n).unwrap_err();
            });
            let found = |it: String| findings.iter().any(|finding| it.contains(finding));
            assert!(stderr.is_none_or(found), "expected one of {findings:?} on {chip}");
        }
    }

    fn removed(_: &str) -> String {
        "s_nop 0".into()
    }

    fn shifted(line: &str, bytes: i64) -> String {
        let (before, offset) = line.split_once(" offset:").unwrap_or((line, "0"));
        format!("{before} offset:{}", offset.parse::<i64>().unwrap() + bytes)
    }

    #[test]
    fn the_untouched_kernels_give_the_bits_of_the_cpu() {
        for chip in CHIPS {
            Sim::new(chip).test(|| {
                Probe::edit_amdgcn(str::to_owned);
                for n in [N, WIDE] {
                    assert_eq!(solve("hip", n).unwrap(), solve("host", n).unwrap());
                }
            });
        }
    }

    #[test]
    fn removed_block_barriers_are_caught() {
        plant(WIDE, &["s_barrier"], removed, &["data race", "uninitialised"]);
    }

    #[test]
    fn a_barrier_without_its_fence_is_caught() {
        plant(WIDE, &["s_waitcnt"], removed, &["without a release fence"]);
    }

    /// After a branch, only two lanes are switched on again.
    #[test]
    fn a_wrong_mask_is_caught() {
        let restores = &["s_or_b64 exec,", "s_or_b32 exec_lo,"];
        let two_lanes =
            |line: &str| line.split(',').next().unwrap().replace("s_or", "s_mov") + ", 3";
        plant(N, restores, two_lanes, &["bad mask", "uninitialised"]);
    }

    #[test]
    fn an_index_off_by_one_is_caught() {
        let stores = &["global_store_dwordx2", "global_store_b64"];
        plant(N, stores, |line| shifted(line, -8), &["out-of-range"]);
    }

    #[test]
    fn an_unknown_instruction_is_refused() {
        plant(N, &["s_endpgm"], |_| "s_rfe_b64 s[0:1]".into(), &["unknown instruction"]);
    }
}
