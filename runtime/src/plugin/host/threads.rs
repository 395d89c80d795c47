//! Decides which threads run a large launch, by the rules of docs/threads.md, and starts them when
//! they are first needed.

use std::iter;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::affinity::{Unbound, cpu_count};
use super::openmp;
use super::per_process::PerProcess;
use super::pool::{Pieces, Pool, fan_out};
use crate::environment::Environment;
use crate::lock::lock;
use crate::plugin::interface::{Outcome, Work};

/// When a pool cannot start, the next attempt waits this many times as long as the last one took.
const RETRY_FACTOR: u32 = 10;

/// The pool of all devices that have no number of threads of their own.
static DEFAULT: LazyPool = LazyPool(PerProcess::new());

/// How many [`WorkerLease`]s exist.
static LEASES: AtomicUsize = AtomicUsize::new(0);

/// The threads of a host device.
pub(crate) struct Threads {
    /// How many were asked for; 0 leaves it to the caller's surroundings.
    count: usize,
    own: LazyPool,
}

impl Threads {
    pub(crate) fn new(count: usize) -> Self {
        Self { count, own: LazyPool(PerProcess::new()) }
    }

    /// See [`Plugin::share`](crate::plugin::Plugin::share).
    pub(super) fn share(&self, len: usize, grain: usize, work: &Work<'_>) -> Outcome {
        let pool = match self.count {
            _ if len <= grain => None,
            0 if rayon::current_thread_index().is_some() => {
                return share_in_callers_pool(len, grain, work);
            }
            0 if openmp::in_parallel() => None,
            0 => DEFAULT.get(start_default),
            1 => None,
            count => self.own.get(|_| {
                let _unbound = Unbound::enter(count);
                Pool::start(count)
            }),
        };
        match pool {
            Some(pool) => pool.share(len, grain, work),
            None => work(&mut iter::once(0..len)),
        }
    }
}

/// The calling thread belongs to a rayon pool, whose idle threads may join it.
fn share_in_callers_pool(len: usize, grain: usize, work: &Work<'_>) -> Outcome {
    let threads = rayon::current_num_threads();
    let pieces = Pieces::new(len, grain, threads);
    let helpers = threads.min(pieces.left()) - 1;
    let take_part = || work(&mut iter::from_fn(|| pieces.take()));
    let (outcome, ()) = rayon::join(take_part, || fan_out(helpers, || drop(take_part())));
    // If this thread failed, helpers may have done the work, and repeating it in place would be wrong.
    if pieces.left() == 0 { Ok(()) } else { outcome }
}

/// The number of threads that the environment asks for, or else one for each CPU.
pub fn default_threads() -> usize {
    Environment::PROCESS.threads().map_or_else(cpu_count, |(_, count)| count)
}

fn start_default(may_use_global: bool) -> Option<Pool> {
    let _unbound = Unbound::enter(usize::MAX);
    // rayon applies its own variable to the global pool, unless the program has sized that itself.
    let is_left_to_rayon =
        Environment::PROCESS.threads().is_none_or(|(variable, _)| variable.starts_with("RAYON"));
    let use_global = may_use_global && is_left_to_rayon && LEASES.load(SeqCst) == 0;
    use_global.then(Pool::global).flatten().or_else(|| Pool::start(default_threads()))
}

/// Held by each handle of a library that may be unloaded. While one exists, the default workers are
/// our own, since those of rayon's global pool cannot be ended. Dropping the last one ends them.
#[derive(Debug)]
pub struct WorkerLease(());

impl Default for WorkerLease {
    fn default() -> Self {
        LEASES.fetch_add(1, SeqCst);
        Self(())
    }
}

impl Drop for WorkerLease {
    fn drop(&mut self) {
        if LEASES.fetch_sub(1, SeqCst) == 1 {
            lock(DEFAULT.state()).pool = None;
        }
    }
}

/// A pool that starts on first use, and again in a forked child.
struct LazyPool(PerProcess<Mutex<State>>);

struct State {
    pool: Option<Arc<Pool>>,
    retry_at: Option<Instant>,
    /// rayon's global pool can start only once, so it is of no use after a failure or a fork.
    may_use_global: bool,
}

impl LazyPool {
    fn state(&self) -> &Mutex<State> {
        let new = |is_child: bool| State { pool: None, retry_at: None, may_use_global: !is_child };
        self.0.get_or_init(|is_child| Mutex::new(new(is_child)))
    }

    /// The pool, unless it cannot start now. `start` is told whether it may use the global one.
    fn get(&self, start: impl FnOnce(bool) -> Option<Pool>) -> Option<Arc<Pool>> {
        let mut state = lock(self.state());
        if state.pool.is_none() && state.retry_at.is_none_or(|time| time <= Instant::now()) {
            let began = Instant::now();
            state.pool = start(std::mem::take(&mut state.may_use_global)).map(Arc::new);
            state.retry_at =
                state.pool.is_none().then(|| Instant::now() + began.elapsed() * RETRY_FACTOR);
        }
        state.pool.clone()
    }
}
