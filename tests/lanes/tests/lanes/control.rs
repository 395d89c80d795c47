//! Masked branches and loops do on a CPU vector what threads do on a GPU.

use lanesolve_runtime::Arg;

use crate::rig::{Rig, on_each_cpu_image, on_gpus};

fn expected(start: i32) -> i32 {
    let (mut n, mut steps, mut residues) = (start, 0, [0; 4]);
    while n > 1 {
        n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
        residues[n as usize % 4] += 1;
        steps += 1;
    }
    let quotient = 100_000i32.checked_div(steps).unwrap_or(-1);
    residues[..start as usize % 5].iter().rfold(quotient, |result, count| 2 * result + count)
}

fn check(rig: &Rig) {
    const UNTOUCHED: i32 = -7;
    let (function, len) = (rig.function("collatz"), 101);
    let starts = rig.upload(&Vec::from_iter(0..len));
    let blocks = (len as u32).div_ceil(function.kernel().block_lanes);
    let results = rig.upload(&vec![UNTOUCHED; (blocks * function.kernel().block_lanes) as usize]);
    let args = [Arg::value(i64::from(len)), Arg::read(&starts), Arg::write(&results)];
    // SAFETY: only the lanes below `len` touch memory.
    unsafe { rig.run(&function, blocks, &args) }.unwrap();

    let mut wanted = Vec::from_iter((0..len).map(expected));
    wanted.resize(results.len(), UNTOUCHED);
    assert_eq!(rig.download(&results), wanted, "{}", rig.image.target.name);
}

#[test]
fn each_lane_of_this_cpu_s_vectors_takes_its_own_path() {
    on_each_cpu_image(check);
}

#[test]
fn each_thread_takes_the_same_path() {
    on_gpus(1, check);
}
