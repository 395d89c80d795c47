//! Seeded random calls: any operation, kernel, shape and kind of matrix, with each operand in a
//! layout of its own. A failure names its seed.

use fastrand::Rng;
use lanesolve::internals::{Task, kernels};
use lanesolve_sim::Sim;

use crate::check::arrangement::Arrangement;
use crate::check::batch::Draw;
use crate::check::call::Form;
use crate::check::matrices::Kind;
use crate::check::number::Real;
use crate::check::subject::Subject;

fn random_call<T: Real>(subject: &Subject, seed: u64, most: [usize; 2]) {
    let mut rng = Rng::with_seed(seed);
    let kinds = [Kind::Random, Kind::Ties, Kind::Mixed, rng.choice(Kind::LAPACK).unwrap()];
    let draw = Draw {
        task: rng.choice(Task::ALL).unwrap(),
        kind: rng.choice(kinds).unwrap(),
        n: rng.usize(1..=most[0]).min(rng.usize(1..=most[0])),
        nrhs: rng.usize(1..=24).min(rng.usize(1..=24)),
        systems: rng.usize(1..=most[1]),
        seed,
    };
    let [a, b, x, pivots] = [(); 4].map(|()| match rng.choice(Arrangement::ALL).unwrap() {
        Arrangement::Tiles(_) => Arrangement::Tiles(1 << rng.u8(0..7)),
        other => other,
    });
    let form = Form { a, b, x, pivots, in_place: rng.bool(), resident: rng.bool() };
    let kernel = rng.choice(kernels::<T>(&subject.device, draw.task, draw.n).unwrap()).unwrap();
    if let Err(error) = subject.check_draw::<T>(draw, form, Some(kernel)) {
        panic!("{} of {}: {error:#}", kernel.name, subject.image.target.name);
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
    super::hosts().iter().for_each(|host| random_calls(host, 600, [24, 40]));
}

#[test]
fn any_call_on_a_simulated_gpu_conforms() {
    for (gpu, selector) in [("sm_90", "cuda"), ("gfx942", "hip"), ("gfx1100", "hip")] {
        Sim::new(gpu).seed(1).test(|| {
            let subject = Subject::new(lanesolve::open(selector).unwrap(), false).unwrap();
            random_calls(&subject, 24, [10, 9]);
        });
    }
}
