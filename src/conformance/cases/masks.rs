//! Cases in which only some systems are active.

use anyhow::{Result, ensure};
use lanesolve_ops::Op;

use super::sweeps::{pairs, sized};
use crate::conformance::arrangement::Arrangement;
use crate::conformance::call::{Form, Memory};
use crate::conformance::case::{Table, Verdict, passed};
use crate::conformance::draw::Draw;
use crate::conformance::masking::Masking;
use crate::conformance::matrices::Kind;
use crate::conformance::number::{Real, expect_bits};
use crate::conformance::subject::Subject;
use crate::{Solver, Summary};

pub(super) fn cases<T: Real>() -> Table {
    vec![
        ("mask/layouts", layouts::<T>),
        ("mask/densities", densities::<T>),
        ("mask/nothing-to-do", nothing_to_do::<T>),
        ("mask/summary", summary::<T>),
    ]
}

/// Every operation in every layout, with the operands and the mask on either side.
fn layouts<T: Real>(it: &Subject) -> Result<Verdict> {
    let orders: &[usize] = if it.is_quick_simulation() { &[3] } else { &[3, 9] };
    let (systems, layouts) = if it.simulated { (5, 3) } else { (37, 8) };
    let mut turn = 0;
    for (task, n) in sized(&it.tasks(true), orders) {
        for _ in 0..layouts {
            // The layouts drift against the other choices, so that they meet in new ways.
            let arrangement = Arrangement::ALL[(turn + turn / 8) % Arrangement::ALL.len()];
            let [in_place, on_device, is_apart] = [1, 2, 4].map(|bit| turn & bit > 0);
            let masking = Some(Masking { on_device: on_device != is_apart, ..Masking::SCATTERED });
            let form = Form { in_place, on_device, masking, ..Form::all(arrangement) };
            it.check_draw::<T>(Draw::new(task, Kind::Mixed, n, systems), form, None)?;
            turn += 1;
        }
        let copies = Draw::new(task, Kind::Random, n, 1).batch::<T>().select(0..3);
        let masking = Some(Masking { on_device: false, ..Masking::SCATTERED });
        it.check(&copies, Form { masking, ..Form::all(Arrangement::Shared) })?;
    }
    passed(it.simulated, format!("n = {orders:?}; the layouts take turns"))
}

/// All systems active, long runs of them, and so few that most blocks and some windows have none.
fn densities<T: Real>(it: &Subject) -> Result<Verdict> {
    let (tasks, many) = (it.tasks(false), if it.simulated { 300 } else { 20_011 });
    let patterns = [(1, 1, many), (2, 270, many), (20, 1, many), (3000, 1, 4)];
    for (task, (one_in, run, systems)) in pairs(&tasks, &patterns) {
        // A large batch tests the library's part, which is the same for every method.
        let systems =
            if task.op == Op::SolveOne && !task.is_complex { systems } else { systems.min(35) };
        for on_device in [true, false].into_iter().take(if it.simulated { 1 } else { 2 }) {
            let masking = Some(Masking { one_in, run, on_device });
            let form = Form { on_device, masking, ..Form::PACKED };
            it.check_draw::<T>(Draw::new(task, Kind::Mixed, 3, systems), form, None)?;
        }
    }
    // A CPU solves these runs where they lie, from any place in a tile.
    let masking = Some(Masking { one_in: 2, run: 70, on_device: true });
    for (task, arrangement) in pairs(&tasks, &Arrangement::ALL).filter(|_| it.device.is_host()) {
        let form = Form { masking, ..Form::all(arrangement) };
        it.check_draw::<T>(Draw::new(task, Kind::Random, 5, 140), form, None)?;
    }
    passed(it.simulated, format!("at most {many} active systems, on the device"))
}

/// No active system; and no right-hand sides, with which only the active statuses become 0.
fn nothing_to_do<T: Real>(it: &Subject) -> Result<Verdict> {
    for (on_device, mask_on_device) in pairs(&[false, true], &[false, true]) {
        let masking = Some(Masking { one_in: 9, run: 1, on_device: mask_on_device });
        let form = Form { on_device, masking, ..Form::PACKED };
        for (systems, nrhs) in [(0, 1), (5, 0)] {
            let draw = Draw { nrhs, ..Draw::new(Op::Solve, Kind::Mixed, 2, 5) };
            let answer = it.answer(&draw.batch::<T>().select(0..systems), form, None)?;
            expect_bits("status", answer.status(), "the case", &vec![0; systems])?;
        }
    }
    Ok(Verdict::Passed)
}

/// Systems x = 1, of which the inactive ones have failed or have a wrong solution.
fn summary<T: Real>(it: &Subject) -> Result<Verdict> {
    let (mask, status) = ([0, 1, 0, 1, 1, 0], [1, 0, 0, 1, 0, -1]);
    let [ones, x] = [[1; 6], [1, 1, 9, 9, 3, 1]].map(|all| all.map(|it| T::of(it.into())));
    let (solver, on_device) = (Solver::with_device(1, &it.device)?, it.stream.store(&mask)?);
    for masked in [solver.masked(&mask), solver.masked(&on_device)] {
        let found = masked.verify(&ones, &ones, &it.stream.store(&x)?, &status)?;
        let expected = Summary { failed: 1, first_failure: Some(3), backward_error: Some(0.5) };
        ensure!(found == expected, "{found:?}");
        let found = masked.summary(&status)?;
        ensure!(found == Summary { backward_error: None, ..expected }, "{found:?}");
    }
    Ok(Verdict::Passed)
}

/// The case of the kernel that lists the active systems.
pub(super) fn listing(it: &Subject) -> Result<Verdict> {
    let masking = Some(Masking { one_in: 40, ..Masking::SCATTERED });
    let form = Form { on_device: true, masking, ..Form::PACKED };
    it.check_draw::<f32>(Draw::new(Op::SolveOne, Kind::Mixed, 3, 250), form, None)?;
    Ok(Verdict::Passed)
}
