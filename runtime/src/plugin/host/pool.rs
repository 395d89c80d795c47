//! Worker threads that help callers with their launches.
//!
//! A caller does its own work, a piece at a time, and invites idle workers to take pieces too. It
//! waits only for pieces that a worker has begun, so a pool that is busy never holds it up. Workers
//! help only while fewer threads are at work than the pool's size, callers included.

use std::error::Error as _;
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, PoisonError, RwLock};
use std::thread::{self, JoinHandle};
use std::{iter, mem, panic};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::plugin::interface::{Outcome, Work};

/// What a main thread usually has, since a kernel that runs on the caller must also run on a worker.
pub(super) const STACK_BYTES: usize = 8 << 20;

/// Pieces of a launch per thread, so that a thread that is held up leaves its share to the others.
const PIECES_PER_THREAD: usize = 32;

/// The most invitations that wait for a worker. They would pile up in a pool that stays busy.
const MAX_INVITATIONS: usize = 256;

/// The range `0..len` in pieces, each of which is taken by one thread.
pub(super) struct Pieces {
    len: usize,
    count: usize,
    taken: AtomicUsize,
}

impl Pieces {
    /// Pieces of about `grain` or more, to be shared by `threads` threads.
    pub(super) fn new(len: usize, grain: usize, threads: usize) -> Self {
        let most = if threads == 1 { 1 } else { threads * PIECES_PER_THREAD };
        Self { len, count: len.div_ceil(grain).min(most), taken: AtomicUsize::new(0) }
    }

    pub(super) fn take(&self) -> Option<Range<usize>> {
        let index = self.taken.fetch_add(1, Relaxed);
        let bound = |index| (index as u64 * self.len as u64 / self.count as u64) as usize;
        (index < self.count).then(|| bound(index)..bound(index + 1))
    }

    pub(super) fn left(&self) -> usize {
        self.count.saturating_sub(self.taken.load(Relaxed))
    }
}

/// Runs `help` this many times, side by side, in the current rayon pool.
pub(super) fn fan_out(helpers: usize, help: impl Fn() + Sync) {
    (0..helpers).into_par_iter().with_max_len(1).for_each(|_| help());
}

#[derive(Default)]
pub(super) struct Pool {
    /// The most threads that should be at work, callers included.
    size: usize,
    at_work: AtomicUsize,
    /// Each invitation holds a clone until a worker takes it up.
    invitations: Arc<()>,
    /// None for rayon's global pool, and for a size of 1, which needs no workers.
    own: Option<ThreadPool>,
    workers: Vec<JoinHandle<()>>,
}

impl Pool {
    /// Starts workers, one fewer than `size`. If any cannot start, none is kept.
    pub(super) fn start(size: usize) -> Option<Self> {
        let mut this = Self::default();
        this.size = size;
        if size > 1 {
            let builder = ThreadPoolBuilder::new().num_threads(size - 1).spawn_handler(|worker| {
                let builder = thread::Builder::new().name(format!("lanesolve-{}", worker.index()));
                this.workers.push(builder.stack_size(STACK_BYTES).spawn(|| worker.run())?);
                Ok(())
            });
            this.own = Some(builder.build().ok()?);
        }
        Some(this)
    }

    /// rayon's global pool, which is started here unless the program has done so.
    pub(super) fn global() -> Option<Self> {
        // Only a failure to start threads has a source. After one, rayon panics on every use.
        if ThreadPoolBuilder::new().build_global().is_err_and(|error| error.source().is_some()) {
            return None;
        }
        let mut this = Self::default();
        this.size = panic::catch_unwind(rayon::current_num_threads).ok()?;
        Some(this)
    }

    /// See [`Plugin::share`](crate::plugin::Plugin::share).
    pub(super) fn share(&self, len: usize, grain: usize, work: &Work<'_>) -> Outcome {
        let (pieces, expected) = (Pieces::new(len, grain, self.size), AtomicUsize::new(0));
        let help = || self.help(&pieces, &expected, work);
        // SAFETY: the job is a local, and so is dropped before `help`.
        let job = unsafe { Job::open(&help) };
        self.at_work.fetch_add(1, Relaxed);
        let outcome = work(&mut iter::from_fn(|| {
            let piece = pieces.take()?;
            // This is asked before each piece, since other callers come and go.
            let idle = self.size.saturating_sub(self.at_work.load(Relaxed));
            let helpers = idle.min(pieces.left()).saturating_sub(expected.load(Relaxed));
            if helpers > 0 && Arc::strong_count(&self.invitations) <= MAX_INVITATIONS {
                expected.fetch_add(helpers, Relaxed);
                self.invite(helpers, &job);
            }
            Some(piece)
        }));
        self.at_work.fetch_sub(1, Relaxed);
        outcome
    }

    fn invite(&self, helpers: usize, job: &Job) {
        let (help, waiting) = (job.0.clone(), self.invitations.clone());
        let invitation = move || {
            drop(waiting);
            fan_out(helpers, || {
                if let Ok(Some(help)) = help.try_read().as_deref() {
                    help();
                }
            });
        };
        match &self.own {
            Some(pool) => pool.spawn(invitation),
            None => rayon::spawn(invitation),
        }
    }

    /// A worker's part: it takes pieces until none is left, or until a caller needs its CPU.
    fn help(&self, pieces: &Pieces, expected: &AtomicUsize, work: &Work<'_>) {
        let join = |count| (count < self.size).then(|| count + 1);
        let leave = |count| (count > self.size).then(|| count - 1);
        let mut is_counted = self.at_work.try_update(Relaxed, Relaxed, join).is_ok();
        expected.fetch_sub(1, Relaxed);
        if !is_counted {
            return;
        }
        // A worker that fails has taken no piece, so it leaves them all to the others.
        let _ = work(&mut iter::from_fn(|| {
            is_counted = is_counted && self.at_work.try_update(Relaxed, Relaxed, leave).is_err();
            if is_counted { pieces.take() } else { None }
        }));
        self.at_work.fetch_sub(is_counted.into(), Relaxed);
    }
}

impl Drop for Pool {
    /// Waits for the workers to end, since the library may be unloaded next.
    fn drop(&mut self) {
        self.own = None;
        self.workers.drain(..).for_each(|worker| drop(worker.join()));
    }
}

type Help<'a> = &'a (dyn Fn() + Sync);

/// A caller's closure, lent to workers. Each holds the read lock while it runs the closure.
struct Job(Arc<RwLock<Option<Help<'static>>>>);

impl Job {
    /// Safety: the job must be dropped before `help` is.
    unsafe fn open(help: Help<'_>) -> Self {
        // SAFETY: only the lifetime changes, and dropping the job ends every use of the reference.
        let help = unsafe { mem::transmute::<Help<'_>, Help<'static>>(help) };
        Self(Arc::new(RwLock::new(Some(help))))
    }
}

impl Drop for Job {
    /// Waits for the workers that are helping. Those that come later find nothing to do.
    fn drop(&mut self) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = None;
    }
}
