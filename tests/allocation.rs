//! A solver's calls allocate nothing, once it has done one of their kind.

mod batch;

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use batch::{Batch, on_host};
use lanesolve::{Device, Solver, View};

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: passed on from the caller.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: passed on from the caller.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The allocations of `work`, the second time.
fn when_warm(mut work: impl FnMut()) -> usize {
    work();
    let before = ALLOCATIONS.get();
    work();
    ALLOCATIONS.get() - before
}

#[test]
fn the_counter_counts() {
    assert_eq!(when_warm(|| drop(std::hint::black_box(vec![1]))), 1);
}

#[test]
fn one_small_system() {
    let Batch { a, b, mut x, mut status, .. } = Batch::new(1, 3, 1);
    let (solver, stream) = (Solver::new(3).unwrap(), Device::host().stream().unwrap());
    assert_eq!(when_warm(|| solver.solve(&a, &b, &mut x, &mut status).unwrap()), 0);
    let on_host = on_host(3);
    assert_eq!(when_warm(|| on_host.on(&stream).solve(&a, &b, &mut x, &mut status).unwrap()), 0);
}

#[test]
fn every_operation_at_small_and_large_orders() {
    for n in [3, 9, 70] {
        let (Batch { a, b, mut x, mut status, .. }, solver) = (Batch::new(5, n, 2), on_host(n));
        let (mut lu, mut pivots, mut numbers) = (a.clone(), vec![0; 5 * n], [0.0; 10]);
        let allocations = when_warm(|| {
            let columns = View::new(&a, lanesolve::Layout::new(5, n, n).column_major()).unwrap();
            solver.solve_transposed(columns, &b, &mut x, &mut status).unwrap();
            solver.factor(&a, &mut lu, &mut pivots, &mut status).unwrap();
            solver.substitute(&lu, &pivots, &b, &mut x, &mut status).unwrap();
            solver.inverse(&a, &mut lu, &mut status).unwrap();
            solver.determinant(&a, &mut numbers[..5], &mut status).unwrap();
            solver.log_determinant(&a, &mut numbers, &mut status).unwrap();
            solver.masked(&[1, 0, 1, 1, 0]).solve(&a, &b, &mut x, &mut status).unwrap();
            solver.rcond(&a, &mut numbers[..5], &mut status).unwrap();
        });
        assert_eq!(allocations, 0, "n = {n}");
    }
}
