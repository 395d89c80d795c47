//! The example converges, and prints the same digits on every device and under every schedule.

use std::process::Command;

use lanesolve_sim::Sim;

const PROGRAM: &str = env!("CARGO_BIN_EXE_block-jacobi");

/// What it prints.
fn run(command: &mut Command) -> String {
    let output = command.env_remove("LANESOLVE_OFFLOAD").output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(output.status.success(), "{command:?}\n{stdout}{stderr}");
    stdout
}

#[test]
fn every_device_takes_the_same_steps() {
    let on_cpu = run(Command::new(PROGRAM).arg("host"));
    let steps: u32 = on_cpu.split(' ').next().unwrap().parse().unwrap();
    assert!(steps > 5, "the rows should be coupled: {on_cpu}");
    for (gpu, selector) in [("sm_90", "cuda"), ("gfx942", "hip"), ("gfx1100", "hip")] {
        for seed in 0..4 {
            let on_gpu = run(Sim::new(gpu).seed(seed).command(PROGRAM).arg(selector));
            assert_eq!(on_gpu, on_cpu, "{gpu}, seed {seed}");
        }
    }
}
