//! Solvers that threads share, and the pools that they work on. A test that may start rayon's global
//! pool runs in a process of its own. tests/embed/guest checks the same rules from C.

mod batch;

use std::fs;

use batch::{Batch, on_host};
use lanesolve::{Device, Options, Solver, View, ViewMut};
use lanesolve_sim::Sim;
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;

const _: () = {
    const fn shareable<T: Send + Sync>() {}
    shareable::<(Solver<f32>, Solver<f64, &lanesolve::Stream>, View<f64>, ViewMut<i32>)>();
};

/// A process with no GPU, and no variable that sets a number of threads.
fn process() -> Sim {
    let variables = ["LANESOLVE_THREADS", "RAYON_NUM_THREADS", "OMP_NUM_THREADS"];
    variables.into_iter().fold(Sim::new(""), |process, variable| process.env(variable, ""))
}

/// How many threads the process gains while `solver` solves a large batch.
fn threads_started(solver: &Solver<f64>) -> usize {
    let count = || fs::read_dir("/proc/self/task").unwrap().count();
    let before = count();
    Batch::new(30_001, 3, 1).check(solver);
    count() - before
}

fn start_global_pool(threads: usize) {
    let pool = ThreadPoolBuilder::new().num_threads(threads);
    pool.build_global().expect("the global pool is unused");
}

#[test]
fn threads_share_one_solver() {
    for (systems, n) in [(500, 3), (9, 70)] {
        let (batch, solver) = (Batch::new(systems, n, 1), on_host(n));
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| (0..5).for_each(|_| batch.check(&solver)));
            }
        });
    }
}

#[test]
fn large_batches_stay_on_the_pool_that_was_asked_for() {
    let pool = ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    for (systems, n) in [(30_001, 3), (40, 70)] {
        let batch = Batch::new(systems, n, 1);
        let callers = Solver::with_device(n, &Device::host()).unwrap();
        // A worker that waits for one call's pieces takes up another call on the same solver.
        pool.install(|| (0..6).into_par_iter().for_each(|_| batch.check(&callers)));
        batch.check(&Solver::with_options(n, &Options::new().device("host").threads(2)).unwrap());
    }
    start_global_pool(1);
}

#[test]
fn a_gpu_s_solver_keeps_to_its_threads_on_the_cpu() {
    Sim::new("sm_90").env("LANESOLVE_OFFLOAD", "default").test(|| {
        let solver = Solver::<f64>::with_options(3, &Options::new().device("cuda").threads(1));
        assert_eq!(solver.unwrap().summary(&vec![1; 100_000]).unwrap().failed, 100_000);
        start_global_pool(1);
    });
}

#[test]
fn copies_for_a_gpu_keep_to_the_solver_s_threads() {
    Sim::new("sm_90").env("LANESOLVE_OFFLOAD", "default").test(|| {
        let solver = Solver::with_options(3, &Options::new().device("cuda").threads(3)).unwrap();
        Batch::new(1, 3, 1).check(&solver);
        assert_eq!(threads_started(&solver), 2);
        start_global_pool(1);
    });
}

#[test]
fn the_program_s_global_pool_is_used_and_never_waited_for() {
    process().test(|| {
        start_global_pool(3);
        let (solver, (_open, gate)) = (Solver::new(3).unwrap(), std::sync::mpsc::channel::<()>());
        let gate = std::sync::Mutex::new(gate);
        rayon::spawn_broadcast(move |_| _ = gate.lock().unwrap().recv());
        assert_eq!(threads_started(&solver), 0);
    });
}

#[test]
fn a_variable_takes_the_place_of_the_global_pool() {
    for (variable, threads) in [("LANESOLVE_THREADS", 5), ("OMP_NUM_THREADS", 1)] {
        process().env(variable, threads.to_string()).test(|| {
            assert_eq!(threads_started(&Solver::new(3).unwrap()), threads - 1);
            start_global_pool(1);
        });
    }
}

#[test]
fn a_forked_child_starts_workers_of_its_own() {
    process().env("RAYON_NUM_THREADS", "3").test(|| {
        let two = Solver::with_options(3, &Options::new().threads(2)).unwrap();
        let solvers = [Solver::new(3).unwrap(), two];
        assert_eq!(solvers.each_ref().map(threads_started), [3, 1]);
        let mut status = -1;
        // SAFETY: no other thread is inside a call, and the child never returns to the harness.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                libc::alarm(120);
                let solve =
                    std::panic::AssertUnwindSafe(|| solvers.each_ref().map(threads_started));
                let started = std::panic::catch_unwind(solve).ok();
                drop(solvers);
                libc::_exit((started != Some([2, 1])).into());
            }
            libc::waitpid(child, &mut status, 0);
        }
        assert_eq!(status, 0);
    });
}

#[test]
fn the_caller_solves_alone_until_workers_can_start() {
    process().env("RAYON_NUM_THREADS", "3").test(|| {
        let solver = Solver::new(3).unwrap();
        Batch::new(30_001, 3, 1).check(&on_host(3));
        let sizes = fs::read_to_string("/proc/self/statm").unwrap();
        let pages: u64 = sizes.split(' ').next().unwrap().parse().unwrap();
        // SAFETY: the calls take plain numbers, and a structure that is alive.
        let limit_address_space = |spare: u64| unsafe {
            let bytes = pages * libc::sysconf(libc::_SC_PAGESIZE) as u64 + spare;
            let limit = libc::rlimit { rlim_cur: bytes, rlim_max: libc::RLIM_INFINITY };
            assert_eq!(libc::setrlimit(libc::RLIMIT_AS, &limit), 0);
        };
        limit_address_space(1 << 20); // less than a thread's stack
        assert_eq!(threads_started(&solver), 0);
        limit_address_space(1 << 30);
        let started = (0..1000).map(|_| threads_started(&solver)).find(|&count| count > 0);
        assert_eq!(started, Some(2));
    });
}

/// A simulation's threads may have small stacks, and an unoptimised build copies a value many times.
#[test]
fn a_solver_is_small() {
    assert!(size_of::<lanesolve::Solver<f64>>() <= 1024);
}
