//! What a masked call leaves alone. Its results are the conformance suite's question.

#![cfg(feature = "cli")]

mod batch;

use batch::{Batch, GAP, bits, on_host};
use lanesolve::runtime::Element;
use lanesolve::{Buffer, Error, Layout, Operation, Options, Solver, Stream, View, ViewMut};
use lanesolve_sim::{CaptureMode, Counters, Probe, Sim};
use memmap2::MmapMut;

fn every(step: usize, systems: usize) -> Vec<i32> {
    (0..systems).map(|system| i32::from(system % step == 0)).collect()
}

/// Checks that the active systems have the batch's results, and the others `GAP` and 9.
#[track_caller]
fn expect_masked(batch: &Batch, mask: &[i32], x: &[f64], status: &[i32]) {
    let len = batch.n * batch.nrhs;
    let keep = |(at, &solved)| if mask[at / len] != 0 { solved } else { GAP };
    assert!(bits(x) == bits(&Vec::from_iter(batch.x.iter().enumerate().map(keep))));
    let keep = |(&entry, &solved)| if entry != 0 { solved } else { 9 };
    assert_eq!(status, Vec::from_iter(mask.iter().zip(&batch.status).map(keep)));
}

fn check(batch: &Batch, solver: &Solver<f64>, mask: &[i32]) {
    let (mut x, mut status) = (vec![GAP; batch.x.len()], vec![9; batch.systems]);
    solver.masked(mask).solve(&batch.a, &batch.b, &mut x, &mut status).unwrap();
    expect_masked(batch, mask, &x, &status);
}

fn on_each_gpu(body: impl Fn(&str, &Probe)) {
    Sim::new("sm_90,gfx942").env("LANESOLVE_OFFLOAD", "default").test(|| {
        for (selector, probe) in [("cuda", Probe::cuda()), ("hip", Probe::hip())] {
            body(selector, &probe);
            assert_eq!((probe.stats().live(), probe.stats().findings), (0, 0), "{selector}");
        }
    });
}

fn upload<T: Element>(stream: &Stream, values: &[T]) -> Buffer<T> {
    let mut buffer = stream.device().buffer(values.len()).unwrap();
    stream.upload(values, &mut buffer).unwrap();
    buffer
}

fn download<T: Element>(stream: &Stream, buffer: &Buffer<T>) -> Vec<T> {
    let mut values = vec![T::default(); buffer.len()];
    stream.download(buffer, &mut values).unwrap();
    values
}

/// Inverts 2 I in place, with each system on pages of its own. Touching an inactive one ends the
/// process.
fn invert_among_fences(solver: &Solver<f64>, mask: &[i32], status: ViewMut<'_, i32>) {
    const STRIDE: usize = 1 << 13;
    let mut map = MmapMut::map_anon(mask.len() * STRIDE * 8).unwrap();
    let all: &mut [f64] = bytemuck::cast_slice_mut(&mut map);
    for (system, &entry) in all.chunks_mut(STRIDE).zip(mask) {
        system[..9].iter_mut().step_by(4).for_each(|diagonal| *diagonal = 2.0);
        let (pages, len) = (system.as_mut_ptr().cast(), size_of_val(system));
        // SAFETY: these pages belong to the map, and the test does not use them again.
        assert!(entry != 0 || unsafe { libc::mprotect(pages, len, libc::PROT_NONE) } == 0);
    }
    let layout = Layout::new(mask.len(), 3, 3).strided(STRIDE as isize, 3, 1);
    solver.masked(mask).inverse_in_place(ViewMut::new(&mut *all, layout).unwrap(), status).unwrap();
    assert!(all.chunks(STRIDE).zip(mask).all(|(system, &entry)| entry == 0 || system[8] == 0.5));
}

#[test]
fn inactive_systems_in_host_memory_are_not_read() {
    let mask = every(3, 50);
    invert_among_fences(&on_host(3), &mask, (&mut [0; 50]).into());
    on_each_gpu(|selector, _| {
        let device = lanesolve::open(selector).unwrap();
        let solver = Solver::with_device(3, &device).unwrap();
        invert_among_fences(&solver, &mask, (&mut [0; 50]).into());
        invert_among_fences(&solver, &mask, (&mut device.buffer(50).unwrap()).into());
    });
}

#[test]
fn threads_share_a_masked_batch() {
    for (systems, n) in [(30_001, 3), (41, 40)] {
        let solver = Solver::with_options(n, &Options::new().device("host").threads(3)).unwrap();
        let (batch, mut mask) = (Batch::new(systems, n, 2), every(2, systems));
        mask[systems / 2..][..systems / 4].fill(1);
        check(&batch, &solver, &mask);
    }
}

#[test]
fn a_mask_that_does_not_fit_is_refused() {
    let refusal = |mask: View<'_, i32>| {
        let mut status = [9; 2];
        let error =
            on_host(1).masked(mask).inverse_in_place(&mut [2.0; 2], &mut status).unwrap_err();
        assert_eq!(status, [9; 2]);
        error
    };
    assert!(matches!(refusal((&[1; 3]).into()), Error::Length { operand: "the mask", len: 3, .. }));
    let sparse = View::new(&[1; 3], Layout::new(2, 1, 1).strided(2, 1, 1)).unwrap();
    assert_eq!(refusal(sparse).to_string(), "the mask must be contiguous, but has a stride of 2");
}

#[test]
fn only_the_active_systems_of_a_host_batch_reach_a_gpu() {
    on_each_gpu(|selector, probe| {
        let options = Options::new().device(selector).chunk_bytes(1500);
        let (batch, solver) = (Batch::new(50, 3, 1), Solver::with_options(3, &options).unwrap());
        check(&batch, &solver, &every(10, 50));
        let stats = probe.stats();
        assert_eq!(stats.launches, 5, "two of the seven chunks have no active system");
        assert_eq!(
            (stats.bytes_to_device, stats.bytes_to_host),
            (5 * (9 + 3) * 8, 5 * (3 * 8 + 4))
        );
    });
}

/// The simulator has no clock, so this counts what a GPU's time goes to.
#[test]
fn a_gpu_touches_only_the_active_tenth() {
    const SYSTEMS: usize = 4000;
    let mut rng = fastrand::Rng::with_seed(1);
    let mask = Vec::from_iter((0..SYSTEMS).map(|_| i32::from(rng.usize(..10) == 0)));
    for (gpu, selector) in [("sm_90", "cuda"), ("gfx942", "hip")] {
        let file = tempfile::NamedTempFile::new().unwrap();
        let in_parent = Sim::new(gpu).counters(&file).test(|| {
            let (batch, device) = (Batch::new(SYSTEMS, 7, 1), lanesolve::open(selector).unwrap());
            let (solver, stream) =
                (Solver::with_device(7, &device).unwrap(), device.stream().unwrap());
            let [a, b, mut x] = [&batch.a, &batch.b, &batch.b].map(|it| upload(&stream, it));
            let [mask, mut status] = [(); 2].map(|()| upload(&stream, &mask));
            solver.on(&stream).solve(&a, &b, &mut x, &mut status).unwrap();
            solver.on(&stream).masked(&mask).solve(&a, &b, &mut x, &mut status).unwrap();
            stream.synchronize().unwrap();
        });
        if in_parent.is_none() {
            continue;
        }
        let [plain, list, masked] =
            lanesolve_sim::read_counters(&file).unwrap().try_into().unwrap();
        let ratio = |count: fn(&Counters) -> u64| {
            (count(&list) + count(&masked)) as f64 / count(&plain) as f64
        };
        let [sectors, instructions] = [ratio(|it| it.sectors), ratio(|it| it.instructions)];
        println!("{gpu}: {sectors:.2} of the sectors, and {instructions:.2} of the instructions");
        assert!(sectors <= 0.25 && instructions <= 0.75, "{gpu}");

        let active = mask.iter().sum::<i32>() as u64;
        let matrices = masked.allocations.iter().max_by_key(|it| it.bytes).unwrap();
        let written = masked.allocations.iter().map(|it| it.bytes_written).sum::<u64>();
        assert_eq!(matrices.bytes_read, active * 49 * 8, "{gpu}");
        // The solution of a singular system is written again, as NaN.
        assert!(written <= active * (2 * 7 * 8 + 4), "{gpu}");
    }
}

#[test]
fn a_graph_obeys_the_mask_that_it_finds_at_each_replay() {
    on_each_gpu(|selector, probe| {
        for (systems, n) in [(70, 3), (3, 65)] {
            let (batch, device) = (Batch::new(systems, n, 1), lanesolve::open(selector).unwrap());
            let (solver, stream) =
                (Solver::with_device(n, &device).unwrap(), device.stream().unwrap());
            let [a, b, mut x] = [&batch.a, &batch.b, &batch.b].map(|it| upload(&stream, it));
            let [mut mask, mut status] = [(); 2].map(|()| device.buffer::<i32>(systems).unwrap());
            solver.on(&stream).prepare(Operation::Solve, systems, 1).unwrap();
            let before = probe.stats();
            let graph = probe.capture(stream.as_raw() as u64, CaptureMode::Global, || {
                solver.on(&stream).masked(&mask).solve(&a, &b, &mut x, &mut status).unwrap();
            });
            let graph = graph.unwrap();
            assert_eq!(probe.stats().allocations, before.allocations);
            for entries in [every(3, systems), vec![0; systems]] {
                stream.fill(&mut x, GAP).unwrap();
                stream.fill(&mut status, 9).unwrap();
                stream.upload(&entries, &mut mask).unwrap();
                graph.launch(stream.as_raw() as u64).unwrap();
                expect_masked(
                    &batch,
                    &entries,
                    &download(&stream, &x),
                    &download(&stream, &status),
                );
            }
        }
    });
}
