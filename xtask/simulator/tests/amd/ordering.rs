//! The memory model, on the code that clang emits for each ordering and scope.

use std::process::Command;

use lanesolve_sim::{Probe, Sim};

use crate::hip::{self, SUCCESS};

const CLANG: &str = "clang-19";
const SEEDS: u64 = 8;

fn compile(chip: &str) -> Vec<u8> {
    let output = Command::new(CLANG)
        .args([
            "-x",
            "hip",
            "--cuda-device-only",
            "--no-gpu-bundle-output",
            "-nogpuinc",
            "-nogpulib",
        ])
        .args(["-O2", &format!("--offload-arch={chip}"), "-o", "-"])
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/amd/ordering.hip"))
        .output()
        .expect("clang 19 is installed (Debian: clang-19)");
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "clang failed; it needs lld 19 (Debian: lld-19)\n{log}");
    output.stdout
}

/// What two blocks of `lanes` leave in the second half of their data.
fn run(code: &[u8], name: &str, lanes: u64, len: usize, seed: u64) -> Result<Vec<u32>, u32> {
    hip::start(0);
    Probe::hip().reseed(seed);
    let function = hip::load(code, name).unwrap();
    let data = hip::upload(&vec![0u32; 2 * len]);
    assert_eq!(hip::launch(function, [2, lanes], &[hip::upload(&[0u32]), data]), SUCCESS);
    hip::download(data + 4 * len as u64, len)
}

#[test]
#[ignore = "needs clang 19 and its linker (Debian: clang-19, lld-19)"]
fn blocks_are_ordered_only_by_a_release_and_an_acquire_at_device_scope() {
    let weak = ["relaxed_store", "relaxed_load", "block_load", "block"];
    let weak_grid = ["grid_relaxed", "grid_block"];
    for chip in ["gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201"] {
        let log = Sim::new(chip).test(|| {
            let code = compile(chip);
            for seed in 0..SEEDS {
                assert_eq!(run(&code, "device", 32, 32, seed), Ok((1..=32).collect()));
                assert_eq!(
                    run(&code, "grid_device", 128, 256, seed),
                    Ok((1..=256).rev().collect())
                );
                for name in weak {
                    assert!(run(&code, name, 32, 32, seed).is_err(), "{name}, seed {seed}");
                }
                for name in weak_grid {
                    assert!(run(&code, name, 128, 256, seed).is_err(), "{name}, seed {seed}");
                }
            }
        });
        if let Some(log) = log {
            let races = log.matches("data race").count();
            assert_eq!(races, (weak.len() + weak_grid.len()) * SEEDS as usize, "{chip}");
        }
    }
}
