//! The CPUs on which our threads run.
//!
//! A new thread inherits the CPUs of the thread that starts it, and that one may be bound to a
//! single core: `OMP_PROC_BIND` binds even the main thread. So CPUs are counted, and threads are
//! started, while the calling thread is unbound.

use std::num::NonZero;

use libc::cpu_set_t;

use super::openmp;

/// How many CPUs the program may keep busy, within its cgroup's quota.
pub(super) fn cpu_count() -> usize {
    let _unbound = Unbound::enter(usize::MAX);
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

/// While this lives, the calling thread may also run on the CPUs of the main thread and of OpenMP's
/// threads. A limit on the whole process, such as that of `taskset`, covers those too.
pub(super) struct Unbound {
    /// The thread's own CPUs, to go back to.
    own: cpu_set_t,
}

impl Unbound {
    /// Changes nothing if the thread has `wanted` CPUs already.
    pub(super) fn enter(wanted: usize) -> Option<Self> {
        let (own, mut all) = (cpus_of(0)?, cpus_of(std::process::id().cast_signed())?);
        let bound = openmp::bound_cpus();
        // SAFETY: each CPU's number is within the size of a set.
        let is_wider = unsafe {
            for cpu in 0..libc::CPU_SETSIZE {
                if libc::CPU_ISSET(cpu as usize, &own) || bound.contains(&cpu) {
                    libc::CPU_SET(cpu as usize, &mut all);
                }
            }
            (libc::CPU_COUNT(&own) as usize) < wanted.min(libc::CPU_COUNT(&all) as usize)
        };
        is_wider.then(|| {
            bind(&all);
            Self { own }
        })
    }
}

impl Drop for Unbound {
    fn drop(&mut self) {
        bind(&self.own);
    }
}

/// The CPUs of a thread, where 0 is the calling one.
fn cpus_of(thread: libc::pid_t) -> Option<cpu_set_t> {
    // SAFETY: a set is plain bits, and its size is passed with it.
    unsafe {
        let mut cpus = std::mem::zeroed();
        (libc::sched_getaffinity(thread, size_of::<cpu_set_t>(), &mut cpus) == 0).then_some(cpus)
    }
}

/// Should the system refuse, the thread stays where it is, which only costs speed.
fn bind(cpus: &cpu_set_t) {
    // SAFETY: the set's size is passed with it.
    unsafe { libc::sched_setaffinity(0, size_of::<cpu_set_t>(), cpus) };
}
