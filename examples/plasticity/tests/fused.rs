//! The fused kernel agrees with the radial return, and has the same bits on every device.

use lanesolve_runtime::{Choice, Device};
use lanesolve_sim::Sim;
use plasticity::{BUNDLE, COUNT, Points, Update, check};

#[test]
fn every_point_agrees_with_the_radial_return() {
    let points = Points::draw(COUNT);
    let update = points.update(&Device::host()).unwrap();
    check(&points, &update).unwrap();

    // A wrong Jacobian would find the same stresses, in more iterations.
    for (iterations, wanted) in (0..).zip([60_185, 0, 4_314, 100_766, 34_366, 369]) {
        let found = update.iterations.iter().filter(|&&it| it == iterations).count();
        assert!(found.abs_diff(wanted) <= 20, "{found} points took {iterations} iterations");
    }
}

#[test]
fn the_check_notices_a_small_error() {
    let points = Points::draw(10);
    let mistakes: [fn(&mut Update); 3] =
        [|it| it.stress[9][5] += 1e-6, |it| it.p[9] += 1e-11, |it| it.iterations[9] = -1];
    for mistake in mistakes {
        let mut update = points.update(&Device::host()).unwrap();
        mistake(&mut update);
        assert!(check(&points, &update).unwrap_err().to_string().starts_with("point 9 "));
    }
}

#[test]
fn an_unstrained_point_is_elastic_and_a_nan_fails_alone() {
    let mut points = Points::draw(4);
    let before = points.update(&Device::host()).unwrap();
    (points.strain[1], points.strain[2][0]) = ([0.0; 6], f64::NAN);
    let after = points.update(&Device::host()).unwrap();
    assert_eq!(after.iterations, [before.iterations[0], 0, -1, before.iterations[3]]);
    assert_eq!([after.stress[1], after.stress[3]], [[0.0; 6], before.stress[3]]);
}

#[test]
fn simulated_gpus_give_the_same_bits() {
    for (gpu, selector) in [("sm_90", "cuda"), ("gfx942", "hip"), ("gfx1100", "hip")] {
        Sim::new(gpu).test(|| {
            // No block size divides the count. Different numbers print differently.
            let print = |device| format!("{:?}", Points::draw(301).update(&device).unwrap());
            let device = Choice::new(Some(selector), BUNDLE).unwrap().device;
            assert_eq!(print(device), print(Device::host()));
        });
    }
}
