//! Cases for each kernel of the device's image, whether or not a solver would choose it.

use anyhow::Result;
use lanesolve::internals::{Task, kernels};
use lanesolve::runtime::abi::Kernel;

use super::{Case, Verdict, passed, summary};
use crate::check::arrangement::Arrangement::{self, Packed, StructOfArrays};
use crate::check::batch::Draw;
use crate::check::call::Form;
use crate::check::matrices::Kind;
use crate::check::number::Real;
use crate::check::subject::{Subject, tag};

/// The order of the kernels that the quick suite forces on a GPU.
const QUICK_ORDER: usize = 9;

/// Above this order one system takes a simulator seconds, and the oracle nearly as long.
const HEAVY: usize = 32;

/// More right-hand sides than a CPU holds at once, or a GPU beside its smallest or largest matrices.
const MANY: usize = 19;

pub(super) fn cases(subject: &Subject) -> Vec<Case> {
    let cases = |kernel: &'static Kernel| match kernel.tag("bytes") {
        Some(4) => cases_of::<f32>(subject, kernel),
        Some(_) => cases_of::<f64>(subject, kernel),
        None => {
            vec![Case::new(format!("kernels/{}", kernel.name), |it| summary::run(it, kernel.name))]
        }
    };
    subject.image.kernels.iter().flat_map(cases).collect()
}

fn cases_of<T: Real>(subject: &Subject, kernel: &'static Kernel) -> Vec<Case> {
    let name = kernel.name;
    let mut cases =
        vec![Case::new(format!("kernels/{name}"), move |it| every_task::<T>(it, kernel))];
    if subject.full && !subject.device.is_host() {
        for (layout, arrangement) in [("packed", Packed), ("struct-of-arrays", StructOfArrays)] {
            let body = move |it: &Subject| whole_blocks::<T>(it, kernel, arrangement);
            cases.push(Case::new(format!("whole-blocks/{layout}/{name}"), body));
        }
    }
    cases
}

fn tasks(kernel: &Kernel) -> impl Iterator<Item = Task> {
    Task::ALL.into_iter().filter(|task| kernel.tag(task.name()).is_some())
}

/// The verdict on a kernel whose blocks are too large for the device.
fn misfit<T: Real>(subject: &Subject, kernel: &Kernel) -> Result<Option<Verdict>> {
    let task = tasks(kernel).next().expect("every kernel has a task");
    let fitting = kernels::<T>(&subject.device, task, tag(kernel, "min_n"))?;
    let fits = fitting.iter().any(|other| other.name == kernel.name);
    Ok((!fits).then(|| Verdict::Skipped("its blocks exceed the device's limits".into())))
}

/// Each task at both ends of the kernel's orders, on more than a block of mixed systems.
fn every_task<T: Real>(subject: &Subject, kernel: &'static Kernel) -> Result<Verdict> {
    let [least, most] = ["min_n", "max_n"].map(|name| tag(kernel, name));
    let is_quick_gpu = !subject.full && !subject.device.is_host();
    if is_quick_gpu && !(least..=most).contains(&QUICK_ORDER) {
        return Ok(Verdict::Skipped("on a GPU, --full runs every kernel".into()));
    }
    if let Some(verdict) = misfit::<T>(subject, kernel)? {
        return Ok(verdict);
    }
    let is_sparing = subject.simulated || !subject.full;
    let orders = |is_first: bool| match most {
        _ if is_quick_gpu => vec![QUICK_ORDER],
        _ if least == most => vec![most],
        _ if !is_sparing || most <= HEAVY => vec![least, most],
        _ if is_first && most <= 2 * HEAVY => vec![least, most],
        _ => vec![least],
    };
    let mut turn = least;
    for (t, task) in tasks(kernel).enumerate() {
        for n in orders(t == 0) {
            // The first size reaches a second block, and a system of every kind.
            let systems = match tag(kernel, "systems") {
                _ if subject.simulated && n > HEAVY => 1 + usize::from(t == 0),
                _ if subject.simulated && t > 0 => 4,
                block => (block + 1).max(7),
            };
            let draw = Draw::new(task, Kind::Mixed, n, systems);
            let is_wide = n <= QUICK_ORDER || (t == 0 && n == most);
            let draw = if is_wide { Draw { nrhs: MANY, ..draw } } else { draw };
            for _ in 0..if is_sparing { 1 } else { Arrangement::ALL.len() } {
                let all = Form::all(Arrangement::ALL[turn % Arrangement::ALL.len()]);
                let form = Form { in_place: turn % 3 == 0, resident: true, ..all };
                subject.check_draw::<T>(draw, form, Some(kernel))?;
                turn += 1;
            }
        }
    }
    let [first, others] = [true, false].map(orders);
    passed(is_sparing, format!("n = {first:?}, and {others:?} for later tasks; one layout each"))
}

/// Solves whole blocks that start on sector boundaries, where a simulator counts the traffic that
/// a long batch would have.
fn whole_blocks<T: Real>(
    subject: &Subject,
    kernel: &'static Kernel,
    arrangement: Arrangement,
) -> Result<Verdict> {
    if let Some(verdict) = misfit::<T>(subject, kernel)? {
        return Ok(verdict);
    }
    let (block, sector) = (tag(kernel, "systems"), 32 / size_of::<T>());
    let systems = (1..).map(|blocks| blocks * block).find(|systems| systems % sector == 0);
    let form = Form { resident: true, ..Form::all(arrangement) };
    let [least, most] = ["min_n", "max_n"].map(|name| tag(kernel, name));
    let has_two_ends = least < most && most <= 2 * HEAVY;
    // A struct of arrays moves four columns at a time, and these leave one, two and three over.
    for (n, several) in [(least, 6), (most, 7)].into_iter().take(1 + usize::from(has_two_ends)) {
        for task in tasks(kernel) {
            let widths: &[usize] = match task {
                Task::Solve if n == most && n <= HEAVY => &[1, several, 9, MANY.max(2 * n + 1)],
                Task::Solve if n == least => &[1, several],
                Task::Solve | Task::SolveOne => &[1],
                Task::SolveTransposed | Task::Factor | Task::Substitute | Task::Inverse
                    if n <= HEAVY =>
                {
                    &[1]
                }
                _ => &[],
            };
            for &nrhs in widths {
                let draw = Draw::new(task, Kind::Random, n, systems.expect("a multiple exists"));
                subject.check_draw::<T>(Draw { nrhs, ..draw }, form, Some(kernel))?;
            }
        }
    }
    Ok(Verdict::Passed)
}
