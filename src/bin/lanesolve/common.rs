//! What every subcommand takes and returns.

use anyhow::Result;
use lanesolve::runtime::internals::default_threads;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::console::Console;

/// The options of every subcommand.
#[derive(clap::Args)]
pub(crate) struct Common {
    /// auto, host[:ISA], cuda[:N] or hip[:N]; N may be local-rank [default: $LANESOLVE_DEVICE, or auto]
    #[arg(long, global = true, value_name = "SELECTOR")]
    pub(crate) device: Option<String>,
    /// CPU threads [default: $LANESOLVE_THREADS, $OMP_NUM_THREADS, or one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    pub(crate) threads: Option<u16>,
    #[command(flatten)]
    pub(crate) console: Console,
}

impl Common {
    /// Makes this thread one of a pool, in which the readers and the CPU's kernels then work.
    pub(crate) fn enter_pool(&self) -> Result<ThreadPool> {
        let threads = self.threads.map_or_else(default_threads, usize::from);
        let pool = ThreadPoolBuilder::new().num_threads(threads).use_current_thread();
        // A thread that cannot start takes no work, so the others do it all.
        let pool = pool.spawn_handler(|worker| {
            let _ = std::thread::Builder::new().spawn(|| worker.run());
            Ok(())
        });
        Ok(pool.build()?)
    }

    /// The library's options. Without threads of its own, a solver uses the caller's pool.
    pub(crate) fn options(&self) -> lanesolve::Options {
        self.device.iter().fold(lanesolve::Options::new(), lanesolve::Options::device)
    }

    /// Tells of the GPUs that `auto` refused.
    pub(crate) fn warn_of_passed_over(&self, refusals: &[lanesolve::runtime::Error]) {
        refusals.iter().for_each(|refusal| self.console.warn(refusal));
    }
}

/// How a subcommand ended, if it ran to its end.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Outcome {
    Success,
    SomeFailed,
}
