//! Which threads run a launch, seen through kernels written in Rust.

use std::hint::black_box;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use super::float_mode::register;
use super::{Host, Threads};
use crate::Grid;
use crate::abi::internals::{Binary, Code, HOST_SHARED_ALIGN, Param, ParamKind, ScalarKind};
use crate::abi::{Kernel, Target};
use crate::plugin::interface::Failure;
use crate::plugin::{Handle, Loaded, Plugin};

const BLOCKS: usize = 64;
const LANES: u32 = 4;

type Totals = [AtomicU32; BLOCKS];

fn run(kernel: &Kernel, threads: usize, grain: u32) -> [u32; BLOCKS] {
    let totals: Totals = std::array::from_fn(|_| AtomicU32::new(0));
    let slots = [(&raw const totals).expose_provenance() as u64, 0, 0, BLOCKS as u64];
    let (host, grid) = (Host(Threads::new(threads)), Grid::new(BLOCKS as u32).grain(grain));
    // SAFETY: the kernels here touch only the totals and their shared memory.
    unsafe { host.launch(Handle(0), kernel, Loaded::default(), grid, &slots).unwrap() };
    totals.map(AtomicU32::into_inner)
}

fn kernel(code: Code, cooperative: bool) -> Kernel {
    let params = &[Param { name: "totals", kind: ParamKind::Pointer(ScalarKind::U32) }];
    let (block_lanes, shared_bytes) = (LANES, 5 << 10);
    // SAFETY: the kernels here take these parameters, and go straight to the host's plugin.
    let binary = unsafe { Binary::new(&Target::ALL[0], params, code) };
    Kernel { name: "test", block_lanes, shared_bytes, cooperative, tags: &[], binary }
}

/// What each block recorded.
fn launch(code: Code, threads: usize, grain: u32) -> [u32; BLOCKS] {
    run(&kernel(code, false), threads, grain)
}

/// Safety: `args` comes from [`run`].
unsafe fn totals<'a>(args: *const u64) -> &'a Totals {
    // SAFETY: the first slot is their address.
    unsafe { &*super::pointer(*args) }
}

/// Adds `value` to each block's total. Safety: as for [`totals`].
unsafe fn record(args: *const u64, blocks: Range<u32>, value: u32) {
    for block in blocks {
        // SAFETY: passed on from the caller.
        unsafe { totals(args)[block as usize].fetch_add(value, SeqCst) };
    }
}

/// Records 1 on the test's own thread, or else the size of the rayon pool that runs the block.
unsafe extern "C" fn pool_size(args: *const u64, first: u32, end: u32, _: u32, shared: *mut u8) {
    assert!(shared.addr().is_multiple_of(HOST_SHARED_ALIGN));
    let size = rayon::current_thread_index().map_or(1, |_| rayon::current_num_threads());
    // SAFETY: `run` passes these arguments.
    unsafe { record(args, first..end, size as u32) }
}

#[test]
fn each_block_runs_once_on_the_threads_that_were_asked_for() {
    let launch = |threads, grain| launch(Code::Vector(pool_size), threads, grain);
    for grain in [1, 63] {
        assert!(launch(4, grain).iter().all(|size| [1, 3].contains(size)), "a caller, 3 workers");
    }
    assert_eq!(launch(3, 64), [1; BLOCKS], "a small grid stays on the calling thread");
    assert_eq!(launch(1, 1), [1; BLOCKS]);
    let callers = rayon::ThreadPoolBuilder::new().num_threads(5).build().unwrap();
    assert_eq!(callers.install(|| launch(0, 7)), [5; BLOCKS]);
}

/// A failed call may be repeated, so one that works in place must not have done anything.
#[test]
fn a_launch_whose_caller_has_no_memory_either_fails_untouched_or_succeeds() {
    let launch = |threads| {
        let (caller, tries, done) =
            (std::thread::current().id(), AtomicU32::new(0), AtomicU32::new(0));
        let outcome = Threads::new(threads).share(BLOCKS, 1, &|pieces| {
            if std::thread::current().id() == caller && tries.fetch_add(1, SeqCst) == 0 {
                return Err(Failure::no_memory(1));
            }
            pieces.for_each(|piece| _ = done.fetch_add(piece.len() as u32, SeqCst));
            Ok(())
        });
        (outcome.is_ok(), done.into_inner() as usize)
    };
    let callers = |size| rayon::ThreadPoolBuilder::new().num_threads(size).build().unwrap();
    assert_eq!(launch(2), (false, 0));
    assert_eq!(callers(1).install(|| launch(0)), (false, 0));
    assert_eq!(callers(2).install(|| launch(0)), (true, BLOCKS));
}

/// Counts itself in shared memory, waits for its team, and records its rank and its ticket.
unsafe extern "C" fn meet_team(args: *const u64, first: u32, end: u32, rank: u32, shared: *mut u8) {
    // SAFETY: `run` passes these arguments, and the shared memory is aligned.
    unsafe {
        let arrived = AtomicU32::from_ptr(shared.cast());
        let ticket = arrived.fetch_add(1, SeqCst);
        while arrived.load(SeqCst) < LANES {
            std::thread::yield_now();
        }
        record(args, first..end, (0x100 << rank) + ticket);
    }
}

#[test]
fn a_team_runs_concurrently_on_zeroed_memory_even_in_a_pool_of_one() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    assert_eq!(pool.install(|| launch(Code::Team(meet_team), 0, 1)), [0xf00 + 6; BLOCKS]);
}

/// Returns only once every block has started.
unsafe extern "C" fn meet_grid(args: *const u64, first: u32, end: u32, _: u32, _: *mut u8) {
    // SAFETY: `run` passes these arguments.
    unsafe {
        record(args, first..end, 1);
        while totals(args).iter().any(|total| total.load(SeqCst) == 0) {
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
    }
}

#[test]
fn all_blocks_of_a_cooperative_grid_run_at_once() {
    assert_eq!(run(&kernel(Code::Vector(meet_grid), true), 1, 1), [1; BLOCKS]);
    assert_eq!(run(&kernel(Code::Team(meet_grid), true), 1, 1), [LANES; BLOCKS]);
}

const FLUSH: register::Bits = if cfg!(target_arch = "x86_64") { 0x8040 } else { 1 << 24 };

#[inline(never)]
fn keeps_subnormals() -> bool {
    black_box(black_box(f64::MIN_POSITIVE) / 2.0).to_bits() != 0
}

unsafe extern "C" fn probe(args: *const u64, first: u32, end: u32, _: u32, _: *mut u8) {
    // SAFETY: `launch` passes these arguments.
    unsafe { record(args, first..end, keeps_subnormals().into()) }
}

#[test]
fn kernels_keep_subnormals_on_every_thread_and_callers_keep_their_mode() {
    let flush = |_| register::write(register::read() | FLUSH);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).start_handler(flush);
    let pool = pool.build().unwrap();
    pool.install(|| {
        // Inline, on the pool, and on dedicated threads, which inherit the caller's mode.
        assert_eq!(launch(Code::Vector(probe), 0, 64), [1; 64]);
        assert_eq!(launch(Code::Vector(probe), 0, 1), [1; 64]);
        assert_eq!(launch(Code::Team(probe), 0, 1), [4; 64]);
    });
    assert_eq!(pool.broadcast(|_| keeps_subnormals()), [false; 2]);
}

unsafe extern "C" fn divide_by_zero(_: *const u64, _: u32, _: u32, _: u32, _: *mut u8) {
    black_box(black_box(1.0) / 0.0_f64);
}

#[test]
fn a_kernel_leaves_the_caller_s_exception_flags_as_they_were() {
    register::write(register::STANDARD);
    black_box(black_box(1.0) / 3.0_f64);
    let inexact = register::read();
    assert_ne!(inexact, register::STANDARD);
    for grain in [1, 64] {
        launch(Code::Vector(divide_by_zero), 2, grain);
        assert_eq!(register::read(), inexact);
    }
}
