//! What a solver asks of a GPU's driver, on the simulated ones: chunks, streams, graphs, and the
//! absence of hidden waits and allocations.

mod batch;

use batch::{Batch, GAP, bits, check_layouts, on_host};
use lanesolve::runtime::Element;
use lanesolve::{
    Buffer, Layout, MAX_ORDER, Operation, Options, Solver, Span, SpanMut, Stream, View, ViewMut,
};
use lanesolve_sim::{CaptureMode, Graph, Probe, Sim, Stats};

const GPUS: &str = "sm_90,gfx942";

fn machine(gpus: &str) -> Sim {
    Sim::new(gpus).env("LANESOLVE_DEVICE", "auto").env("LANESOLVE_OFFLOAD", "default")
}

/// Runs `body` for each vendor, and checks that it leaves nothing behind in the driver.
fn on_each(sim: Sim, body: impl Fn(&str, &Probe)) {
    sim.test(|| {
        for (selector, probe) in [("cuda", Probe::cuda()), ("hip", Probe::hip())] {
            body(selector, &probe);
            assert_eq!((probe.stats().live(), probe.stats().findings), (0, 0), "{selector}");
        }
    });
}

fn chunked(n: usize, selector: &str, chunk_bytes: usize) -> Solver<f64> {
    Solver::with_options(n, &Options::new().device(selector).chunk_bytes(chunk_bytes)).unwrap()
}

fn threaded<T: lanesolve::Scalar>(n: usize, threads: usize) -> Solver<T> {
    Solver::with_options(n, &Options::new().threads(threads)).unwrap()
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

#[test]
fn host_batches_of_every_layout_pass_in_chunks() {
    on_each(machine(GPUS), |selector, probe| {
        let (batch, solver) = (Batch::new(37, 3, 2), chunked(3, selector, 1500));
        batch.check(&solver);
        let first = probe.stats();
        assert_eq!(first.launches, 5, "chunks of eight systems");
        assert_eq!(first.bytes_to_device, 37 * (9 + 6) * 8);
        assert_eq!(first.bytes_to_host, 37 * (6 * 8 + 4));
        batch.check(&solver);
        assert_eq!(probe.stats().allocations, first.allocations);

        check_layouts(&batch, &solver);
        Batch::new(4, 3, 1).check(&chunked(3, selector, 0));
    });
}

#[test]
fn pinned_memory_is_not_staged_again() {
    on_each(machine(GPUS), |selector, probe| {
        let (batch, device) = (Batch::new(37, 3, 1), lanesolve::open(selector).unwrap());
        let [a, mut x] = [&batch.a, &batch.b].map(|values| {
            let mut pinned = device.pinned(values.len()).unwrap();
            pinned.as_mut_slice().unwrap().copy_from_slice(values);
            pinned
        });
        let mut status = device.pinned(37).unwrap();
        let allocations = |a: &[f64], x: &mut [f64], status: &mut [i32]| {
            let before = probe.stats().allocations;
            chunked(3, selector, 1000).solve_in_place(a, &mut *x, &mut *status).unwrap();
            assert_eq!((bits(x), &*status), (bits(&batch.x), &*batch.status));
            probe.stats().allocations - before
        };
        // The first stream also allocates the words that report faults.
        let _stream = device.stream().unwrap();
        let (x, status) = (x.as_mut_slice().unwrap(), status.as_mut_slice().unwrap());
        let direct = allocations(a.as_slice().unwrap(), x, status);
        let staged = allocations(&batch.a, &mut batch.b.clone(), &mut [9; 37]);
        assert_eq!([direct, staged], [3 * 4, 3 * 8], "three slots, and four operands");
    });
}

#[test]
fn a_batch_may_exceed_the_device_s_memory() {
    on_each(machine(GPUS).memory(64 << 10), |selector, _| {
        let batch = Batch::new(1000, 3, 1);
        let device = lanesolve::open(selector).unwrap();
        assert!(device.buffer::<f64>(batch.a.len()).is_err());
        batch.check(&Solver::with_device(3, &device).unwrap());
    });
}

#[test]
fn large_systems_take_turns_on_a_bounded_scratch() {
    // A sixteenth of this memory holds the scratch of two blocks.
    on_each(machine(GPUS).memory(20 << 20), |selector, probe| {
        Batch::new(5, 129, 1).check(&chunked(129, selector, 1 << 20));
        assert_eq!(probe.stats().launches, 3);
    });
}

/// The conformance suite simulates a large inverse only where its first band has one row.
#[test]
fn a_large_inverse_has_the_bits_of_the_cpu_however_its_bands_fall() {
    on_each(machine(GPUS), |selector, _| {
        for n in [44, 64, 80, 139] {
            let a = Batch::new(1, n, 1).a;
            let invert = |solver: Solver<f64>| {
                let (mut inverse, mut status) = (vec![GAP; n * n], [9]);
                solver.inverse(&a, &mut inverse, &mut status).unwrap();
                (bits(&inverse), status)
            };
            assert!(invert(chunked(n, selector, 1 << 20)) == invert(on_host(n)), "n = {n}");
        }
    });
}

#[test]
fn a_call_on_a_stream_neither_waits_nor_allocates() {
    on_each(machine(GPUS), |selector, probe| {
        for (systems, n) in [(70, 3), (1, 65)] {
            let (batch, device) = (Batch::new(systems, n, 1), lanesolve::open(selector).unwrap());
            let [filler, stream] = [(); 2].map(|()| device.stream().unwrap());
            let solver = Solver::with_device(n, &device).unwrap();
            let [a, b, mut x] = [&batch.a, &batch.b, &batch.b].map(|it| upload(&filler, it));
            let mut status = device.buffer(systems).unwrap();
            solver.on(&stream).solve_in_place(&a, &mut x, &mut status).unwrap();

            // The other stream's copy must come after that solve, and before the next.
            let before = probe.stats();
            filler.copy(&b, &mut x).unwrap();
            solver.on(&stream).solve_in_place(&a, &mut x, &mut status).unwrap();
            let after = probe.stats();
            assert!(probe.is_pending(stream.as_raw() as u64));
            assert_eq!(after.launches, before.launches + 1);
            assert_eq!(
                (
                    after.synchronisations,
                    after.allocations,
                    after.module_loads,
                    after.bytes_to_host
                ),
                (
                    before.synchronisations,
                    before.allocations,
                    before.module_loads,
                    before.bytes_to_host
                )
            );
            assert_eq!(bits(&download(&filler, &x)), bits(&batch.x));
            assert_eq!(download(&filler, &status), batch.status);
        }
    });
}

#[test]
fn foreign_factors_on_the_device_serve_vectors_from_the_host() {
    on_each(machine(GPUS), |selector, _| {
        let (batch, solver) = (Batch::new(37, 3, 1), chunked(3, selector, 300));
        let device = lanesolve::open(selector).unwrap();
        let stream = device.stream().unwrap();
        for layout in batch::layouts(batch.matrices()) {
            let owner = upload(&stream, &batch::arrange(&batch.a, batch.matrices(), layout, GAP));
            let (mut pivots, mut status) =
                (device.buffer(37 * 3).unwrap(), device.buffer(37).unwrap());
            let address = Span::from(&owner).address() as *mut f64;
            // SAFETY: the buffer and the stream outlive their uses, which are all on that stream.
            let (span, foreign) = unsafe {
                (
                    SpanMut::foreign(&device, address, owner.len()),
                    device.foreign_stream(stream.as_raw()).unwrap(),
                )
            };
            let (queued, mut lu) = (solver.on(&foreign), ViewMut::new(span, layout).unwrap());
            queued.factor_in_place(&mut lu, &mut pivots, &mut status).unwrap();

            let mut x = batch.b.clone();
            queued.substitute_in_place(&lu, &pivots, &mut x, &mut [9; 37]).unwrap();
            assert_eq!(bits(&x), bits(&batch.x), "{layout:?}");
        }
    });
}

#[test]
fn nothing_to_solve_launches_nothing() {
    on_each(machine(GPUS), |selector, probe| {
        let device = lanesolve::open(selector).unwrap();
        let (solver, stream) =
            (Solver::<f64>::with_device(3, &device).unwrap(), device.stream().unwrap());
        solver.solve(&[], &[], &mut [], &mut []).unwrap();
        let (a, mut status) = (upload(&stream, &[0.0; 18]), upload(&stream, &[9; 4]));
        solver.solve_in_place(&a, &mut [], status.span_mut(..2).unwrap()).unwrap();
        assert_eq!(download(&stream, &status), [0, 0, 9, 9]);
        solver.on(&stream).solve_in_place(&a, &mut [], status.span_mut(2..).unwrap()).unwrap();
        assert_eq!(download(&stream, &status), [0; 4]);
        assert_eq!((probe.stats().launches, probe.stats().module_loads), (0, 0));
    });
}

#[test]
fn threads_share_a_solver_on_a_gpu() {
    on_each(machine(GPUS), |selector, _| {
        let (batch, solver) = (Batch::new(37, 3, 1), chunked(3, selector, 1000));
        std::thread::scope(|scope| (0..3).for_each(|_| drop(scope.spawn(|| batch.check(&solver)))));
    });
}

#[test]
fn each_failure_of_the_driver_is_an_error_that_leaves_nothing_running() {
    on_each(machine(GPUS), |selector, probe| {
        let (batch, _open) = (Batch::new(4, 3, 1), lanesolve::open(selector).unwrap());
        let calls = |solver: &Solver<f64>| {
            let before = probe.stats().calls;
            batch.check(solver);
            probe.stats().calls - before
        };
        calls(&chunked(3, selector, 0));
        let mut errors = 0;
        for call in (1..=calls(&chunked(3, selector, 0))).step_by(5) {
            let solver = chunked(3, selector, 0);
            probe.fail_call(call);
            let outcome = solver.solve(&batch.a, &batch.b, &mut [0.0; 12], &mut [0; 4]);
            probe.fail_call(0);
            errors += u64::from(outcome.is_err());
            assert_eq!(
                (probe.stats().injected_failures, probe.stats().pending_streams),
                (errors, 0)
            );
            batch.check(&solver);
        }
        assert!(errors > 10, "{errors}");
    });
}

#[test]
fn auto_loads_no_driver_for_a_small_batch_and_follows_device_data() {
    machine("sm_61,sm_90,gfx942").test(|| {
        let (batch, solver) = (Batch::new(20, 3, 1), threaded::<f64>(3, 1));
        batch.check(&solver);
        assert!(solver.device_for(10_000_000, 1).unwrap().is_host());
        assert!(threaded::<f64>(16, 16).device_for(usize::MAX, 1).unwrap().is_host());
        assert!(!std::fs::read_to_string("/proc/self/maps").unwrap().contains("liblanesolve_sim_"));
        assert!(solver.warnings().is_empty());

        assert_eq!(solver.device_for(usize::MAX, 1).unwrap().id().to_string(), "cuda:1");
        assert!(solver.warnings()[0].to_string().contains("before Volta"));
        assert!(solver.device_for(20, 1).unwrap().is_host());

        let stream = lanesolve::open("hip").unwrap().stream().unwrap();
        let (a, mut x) = (upload(&stream, &batch.a), upload(&stream, &batch.b));
        solver.solve_in_place(&a, &mut x, &mut [0; 20]).unwrap();
        assert_eq!(bits(&download(&stream, &x)), bits(&batch.x));
        assert_eq!((Probe::cuda().stats().launches, Probe::hip().stats().launches), (0, 1));

        let mut elsewhere = lanesolve::open("cuda:1").unwrap().buffer(20).unwrap();
        let error = solver.solve_in_place(&a, &mut x, &mut elsewhere).unwrap_err();
        assert_eq!(error.to_string(), "status is on cuda:1, but the call runs on hip:0");
        let error = batch::on_host(3).solve_in_place(&a, &mut x, &mut [0; 20]).unwrap_err();
        assert_eq!(error.to_string(), "the matrix is on hip:0, but the call runs on host");
    });
}

#[test]
fn auto_offloads_a_large_batch_and_mandatory_a_small_one() {
    machine("sm_90").test(|| {
        // Its first driver call after the search fails, which spares simulating so much work.
        let (systems, solver, ones) = (5000, threaded::<f32>(256, 1), vec![1.0; 256 * 256]);
        let shared = |columns| View::new(&ones, Layout::new(systems, 256, columns).broadcast());
        let (a, b) = (shared(256).unwrap(), shared(1).unwrap());
        solver.device_for(systems, 1).unwrap();
        Probe::cuda().fail_call(1);
        let outcome = solver.solve(a, b, &mut vec![0.0; 256 * systems], &mut vec![0; systems]);
        assert!(outcome.unwrap_err().to_string().starts_with("cuda"));
    });
    machine("sm_90").env("LANESOLVE_OFFLOAD", "mandatory").test(|| {
        Batch::new(1, 3, 1).check(&Solver::new(3).unwrap());
        assert_eq!(Probe::cuda().stats().launches, 1);
    });
    machine("").env("LANESOLVE_OFFLOAD", "mandatory").test(|| {
        assert!(Solver::<f64>::new(3).unwrap_err().to_string().contains("no GPU is usable"));
    });
}

/// A batch on a GPU, with room for its results.
struct Resident {
    a: Buffer<f64>,
    b: Buffer<f64>,
    x: Buffer<f64>,
    status: Buffer<i32>,
}

impl Resident {
    fn new(stream: &Stream, batch: &Batch) -> Self {
        let [a, b, x] = [&batch.a, &batch.b, &batch.b].map(|it| upload(stream, it));
        Self { a, b, x, status: upload(stream, &vec![9; batch.systems]) }
    }

    fn solve(&mut self, solver: &Solver<f64>, stream: &Stream) -> lanesolve::Result<()> {
        solver.on(stream).solve(&self.a, &self.b, &mut self.x, &mut self.status)
    }

    /// Checks the results, and spoils them for the next check.
    fn check(&mut self, stream: &Stream, batch: &Batch) {
        assert_eq!(bits(&download(stream, &self.x)), bits(&batch.x));
        assert_eq!(download(stream, &self.status), batch.status);
        stream.upload(&batch.b, &mut self.x).unwrap();
    }
}

fn raw(stream: &Stream) -> u64 {
    stream.as_raw() as u64
}

fn capture<'a>(probe: &'a Probe, stream: &Stream, body: impl FnOnce()) -> Graph<'a> {
    probe.capture(raw(stream), CaptureMode::Global, body).expect("the capture stays valid")
}

#[test]
fn a_prepared_solve_is_captured_and_replayed() {
    on_each(machine(GPUS), |selector, probe| {
        let device = lanesolve::open(selector).unwrap();
        let stream = device.stream().unwrap();
        for (systems, n, nrhs) in [(70, 3, 1), (5, 12, 2), (1, 65, 1)] {
            let (batch, solver) = (Batch::new(systems, n, nrhs), Solver::new(n).unwrap());
            let mut data = Resident::new(&stream, &batch);
            solver.on(&stream).prepare(Operation::Solve, systems, nrhs).unwrap();
            let graph = capture(probe, &stream, || data.solve(&solver, &stream).unwrap());
            assert_eq!(download(&stream, &data.status), vec![9; systems], "nothing has run yet");
            for _ in 0..2 {
                graph.launch(raw(&stream)).unwrap();
                data.check(&stream, &batch);
            }
        }
    });
}

#[test]
fn no_prepared_operation_loads_allocates_or_waits_at_any_order() {
    use Operation::*;
    on_each(machine(GPUS), |selector, probe| {
        let device = lanesolve::open(selector).unwrap();
        let stream = device.stream().unwrap();
        let [a, mut x] = [(); 2].map(|()| device.buffer::<f64>(MAX_ORDER * MAX_ORDER).unwrap());
        let (mut pivots, mut status) = (device.buffer(MAX_ORDER).unwrap(), upload(&stream, &[9]));
        let all = [Solve, SolveTransposed, Factor, Substitute, SubstituteTransposed, Inverse];
        let all = all.into_iter().chain([Determinant, LogDeterminant, Rcond]);
        for (n, operation) in all.flat_map(|it| (1..=MAX_ORDER).map(move |n| (n, it))) {
            let solver = Solver::with_device(n, &device).unwrap().on(&stream);
            solver.prepare(operation, 1, 1).unwrap();
            let len = match operation {
                Factor | Inverse => n * n,
                Determinant | Rcond => 1,
                LogDeterminant => 2,
                _ => n,
            };
            let (a, x) = (a.span(..n * n).unwrap(), x.span_mut(..len).unwrap());
            let (p, s) = (pivots.span_mut(..n).unwrap(), &mut status);
            let call = || match operation {
                Solve => solver.solve_in_place(a, x, s),
                SolveTransposed => solver.solve_transposed_in_place(a, x, s),
                Factor => solver.factor(a, x, p, s),
                Substitute => solver.substitute_in_place(a, p.as_span(), x, s),
                SubstituteTransposed => solver.substitute_transposed_in_place(a, p.as_span(), x, s),
                Inverse => solver.inverse(a, x, s),
                Determinant => solver.determinant(a, x, s),
                LogDeterminant => solver.log_determinant(a, x, s),
                _ => solver.rcond(a, x, s),
            };
            let costs = |it: Stats| (it.module_loads, it.allocations, it.synchronisations);
            let before = costs(probe.stats());
            capture(probe, &stream, || call().unwrap());
            assert_eq!(costs(probe.stats()), before, "{operation:?} at n = {n}");
        }
    });
}

#[test]
fn each_graph_has_scratch_of_its_own() {
    on_each(machine(GPUS), |selector, probe| {
        let (batch, device) = (Batch::new(1, 65, 1), lanesolve::open(selector).unwrap());
        let solver = Solver::with_device(65, &device).unwrap();
        let streams = [(); 3].map(|()| device.stream().unwrap());
        let mut data = streams.each_ref().map(|stream| Resident::new(stream, &batch));
        let [first, second, direct] = &mut data;

        // The reserve serves a call that is not captured as well, and graphs then allocate.
        let stream = &streams[2];
        solver.on(stream).prepare(Operation::Solve, 1, 1).unwrap();
        let allocations = probe.stats().allocations;
        direct.solve(&solver, stream).unwrap();
        assert_eq!(probe.stats().allocations, allocations);
        let graphs = [first, second].map(|data| {
            capture(probe, stream, || (0..2).for_each(|_| data.solve(&solver, stream).unwrap()))
        });
        assert_eq!(probe.stats().allocations, allocations + 2);

        // Nothing orders the three streams, so the simulator would find any memory that they share.
        graphs.iter().zip(&streams).for_each(|(graph, stream)| graph.launch(raw(stream)).unwrap());
        data.iter_mut().zip(&streams).for_each(|(data, stream)| data.check(stream, &batch));
    });
}

#[test]
fn a_call_that_cannot_be_captured_says_why_and_leaves_the_capture_valid() {
    on_each(machine(GPUS), |selector, probe| {
        let (batch, device) = (Batch::new(5, 3, 1), lanesolve::open(selector).unwrap());
        let (solver, stream) = (Solver::with_device(3, &device).unwrap(), device.stream().unwrap());
        let (queued, mut data) = (solver.on(&stream), Resident::new(&stream, &batch));
        // An earlier call prepares its operation too.
        data.solve(&solver, &stream).unwrap();
        data.check(&stream, &batch);

        let graph = capture(probe, &stream, || {
            let Resident { a, x, status, .. } = &mut data;
            let refusals = [
                (
                    queued.rcond(&*a, x.span_mut(..5).unwrap(), &mut *status),
                    "call `prepare` before",
                ),
                (queued.prepare(Operation::Rcond, 5, 1), "call `prepare` before"),
                (queued.solve_in_place(&batch.a, &mut *x, &mut *status), "in host memory"),
                (queued.verify(&batch.a, &batch.b, &*x, &*status).map(drop), "summarise"),
            ];
            for (outcome, cause) in refusals {
                let error = outcome.unwrap_err().to_string();
                assert!(error.contains("is being captured") && error.contains(cause), "{error}");
            }
            data.solve(&solver, &stream).unwrap();
        });
        let before = probe.stats().bytes_to_device;
        graph.launch(raw(&stream)).unwrap();
        stream.synchronize().unwrap();
        assert_eq!(probe.stats().bytes_to_device, before, "the graph holds only the solve");
        data.check(&stream, &batch);
    });
}

#[test]
fn preparing_needs_the_solver_s_device_and_enough_memory() {
    on_each(machine(GPUS).memory(16 << 10), |selector, _| {
        let stream = lanesolve::open(selector).unwrap().stream().unwrap();
        let error = |solver: Solver<f64>| {
            solver.on(&stream).prepare(Operation::Factor, usize::MAX, 0).unwrap_err().to_string()
        };
        assert!(error(batch::on_host(3)).ends_with("but the call runs on host"));
        assert!(error(Solver::new(MAX_ORDER).unwrap()).contains("is out of memory"));
    });
}

#[test]
fn host_memory_that_is_labelled_as_a_gpu_s_is_refused() {
    on_each(machine(GPUS), |selector, probe| {
        let (batch, device) = (Batch::new(5, 3, 1), lanesolve::open(selector).unwrap());
        let (solver, stream) = (Solver::with_device(3, &device).unwrap(), device.stream().unwrap());
        let mut data = Resident::new(&stream, &batch);
        let (on_gpu, len) = (Span::from(&data.b).address() as *const f64, batch.a.len());
        // The second span starts in the GPU's memory, and runs past its end.
        for start in [batch.a.as_ptr(), on_gpu] {
            // SAFETY: this breaks the contract in the way that the solver checks for.
            let a = unsafe { Span::foreign(&device, start, len) };
            for outcome in [
                solver.solve_in_place(a, &mut data.x, &mut data.status),
                solver.on(&stream).solve_in_place(a, &mut data.x, &mut data.status),
                solver.verify(a, &data.b, &data.x, &data.status).map(drop),
            ] {
                let error = outcome.unwrap_err().to_string();
                let cause = format!("the matrix was given as memory of {selector}:0");
                assert!(error.starts_with(&cause), "{error}");
            }
        }
        assert_eq!(probe.stats().launches, 0);
        data.solve(&solver, &stream).unwrap();
        data.check(&stream, &batch);
    });
}
