//! The answer is right, and has the same bits from every kernel on every device.

use downstream::{BUNDLE, N, Solution, solve};
use lanesolve_runtime::{Choice, Device};
use lanesolve_sim::Sim;

const KERNELS: [&str; 4] = ["one_lane", "deduced", "supplied", "unsynchronised"];
/// Neighbours take different numbers of steps, and no block size divides the count. The equation
/// has no real solution for 1.5.
const ALBEDOS: [f64; 13] = [0.0, 0.999, 0.1, 0.9, 1.5, 0.5, 0.99, 0.2, 0.7, 0.01, 0.95, 0.3, 0.8];

fn reference() -> Solution {
    solve(&Device::host(), "one_lane", &ALBEDOS).unwrap()
}

fn every_kernel_gives_the_same_bits(selector: &str) {
    let device = Choice::new(Some(selector), BUNDLE).unwrap().device;
    let bits = |it: Solution| (it.h.iter().map(|h| h.to_bits()).collect::<Vec<_>>(), it.steps);
    let expected = bits(reference());
    for kernel in KERNELS {
        assert_eq!(
            bits(solve(&device, kernel, &ALBEDOS).unwrap()),
            expected,
            "{kernel} on {selector}"
        );
    }
}

fn simulate(gpu: &str, selector: &str) {
    Sim::new(gpu).test(|| every_kernel_gives_the_same_bits(selector));
}

/// Summing the equations gives the mean m of h in closed form: m - c m² / 4 = 1.
#[test]
fn the_mean_is_the_known_one() {
    let Solution { h, steps } = reference();
    for ((albedo, h), &steps) in ALBEDOS.into_iter().zip(h.chunks(N)).zip(&steps) {
        let (mean, known) = (h.iter().sum::<f64>() / N as f64, 2.0 / (1.0 + (1.0 - albedo).sqrt()));
        assert!(
            if albedo > 1.0 { steps == -1 } else { steps > 0 && (mean - known).abs() < 1e-13 },
            "{albedo}: {mean} after {steps}"
        );
    }
    assert!(steps[0] == 1 && steps[1] > steps[2], "each lane leaves the loop by itself: {steps:?}");
}

#[test]
fn on_the_cpu() {
    every_kernel_gives_the_same_bits("host");
}

#[test]
fn on_a_simulated_sm_90() {
    simulate("sm_90", "cuda");
}

#[test]
fn on_a_simulated_gfx942() {
    simulate("gfx942", "hip");
}

#[test]
fn on_a_simulated_gfx1100() {
    simulate("gfx1100", "hip");
}
