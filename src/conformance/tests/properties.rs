//! Seeded random calls: any operation, options, kernel, shape and kind of matrix, with each operand in a
//! layout of its own. A failure names its seed.

use fastrand::Rng;
use lanesolve_ops::{Flags, Limits};
use lanesolve_sim::Sim;

use super::hosts::hosts;
use crate::conformance::arrangement::Arrangement;
use crate::conformance::call::Form;
use crate::conformance::draw::Draw;
use crate::conformance::matrices::Kind;
use crate::conformance::number::Real;
use crate::conformance::subject::Subject;

fn random_call<T: Real>(subject: &Subject, seed: u64, most: [usize; 2]) {
    let mut rng = Rng::with_seed(seed);
    let kinds =
        [Kind::Random, Kind::Ties, Kind::Mixed, Kind::Delicate, rng.choice(Kind::LAPACK).unwrap()];
    let task = rng.choice(subject.tasks(true)).unwrap();
    let [m, n] = [(); 2].map(|()| rng.usize(1..=most[0]).min(rng.usize(1..=most[0])));
    let draw = Draw {
        task,
        flags: Flags::from_bits_truncate(rng.u32(..)),
        kind: rng.choice(kinds).unwrap(),
        m: if matches!(task.op.limits(), Limits::Square(_)) { n } else { m },
        n,
        lower: None,
        nrhs: rng.usize(1..=24).min(rng.usize(1..=24)),
        systems: rng.usize(1..=most[1]),
        seed,
    };
    let arrangements = std::array::from_fn(|_| match rng.choice(Arrangement::ALL).unwrap() {
        Arrangement::Tiles(_) => Arrangement::Tiles(1 << rng.u8(0..7)),
        other => other,
    });
    let form = Form { arrangements, in_place: rng.bool(), on_device: rng.bool(), masking: None };
    let (kernel, key) = rng.choice(subject.kernels::<T>(task, draw.dims())).unwrap();
    let draw = Draw { flags: draw.flags & key.flags, ..draw };
    if let Err(error) = subject.check_draw::<T>(draw, form, Some(kernel)) {
        panic!("{} of {}: {error:#}", kernel.name, subject.images[0].1.target.name);
    }
}

fn random_calls(subject: &Subject, calls: u64, most: [usize; 2]) {
    for seed in (0..calls).step_by(2) {
        random_call::<f64>(subject, seed, most);
        random_call::<f32>(subject, seed + 1, most);
    }
}

#[test]
fn any_call_on_the_cpu_conforms() {
    hosts().iter().for_each(|host| random_calls(host, 600, [24, 40]));
}

#[test]
fn any_call_on_a_simulated_gpu_conforms() {
    for (gpu, selector) in [("sm_90", "cuda"), ("gfx942", "hip"), ("gfx1100", "hip")] {
        Sim::new(gpu).seed(1).test(|| {
            let subject = Subject::new(crate::open(selector).unwrap(), false).unwrap();
            random_calls(&subject, 24, [10, 9]);
        });
    }
}
