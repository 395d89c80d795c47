//! The `bench` subcommand: a device's throughput, against its copy bandwidth and cuBLAS.
//!
//! A figure is reported only if the run that it timed gave accurate solutions.

mod cublas;
mod measure;
mod report;

use anyhow::Result;
use clap::{ValueEnum, value_parser};
use lanesolve::runtime::Backend;

use crate::common::{Common, Outcome};
use crate::timing::Rig;
use cublas::Cublas;
use measure::Plan;
use report::Report;

/// The size of one batch. It is five times the L2 cache of an H100.
const BATCH_BYTES: usize = 256 << 20;
const ROUNDS: u16 = 9;

/// A simulator only shows that the command works.
const SIMULATED_SYSTEMS: usize = 5;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The orders n to measure
    #[arg(
        long,
        value_name = "N,...",
        value_delimiter = ',',
        default_value = "2,3,4,6,8,12,16,24,32,64",
        value_parser = value_parser!(u16).range(1..=lanesolve::MAX_ORDER as i64),
    )]
    sizes: Vec<u16>,
    /// The types to measure
    #[arg(long, value_name = "TYPE,...", value_delimiter = ',', default_value = "f64")]
    types: Vec<Type>,
    /// Also measure every other built-in kernel that fits each n
    #[arg(long)]
    kernels: bool,
    /// The systems in a batch [default: 256 MiB of them, or 5 on a simulated GPU]
    #[arg(long, value_name = "N", value_parser = value_parser!(i32).range(1..))]
    systems: Option<i32>,
    /// The timed rounds, of which the median counts [default: 9, or 1 on a simulated GPU]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    rounds: Option<u16>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Type {
    F64,
    F32,
}

pub(crate) fn run(args: &Args, common: &Common) -> Result<Outcome> {
    let rig = Rig::open(common)?;
    let simulated = rig.setting.simulated;
    let cublas = match rig.device().id().backend {
        Backend::Cuda => Cublas::open(&rig.stream),
        _ => Err(anyhow::anyhow!("this is not a CUDA device")),
    };
    let rounds = args.rounds.unwrap_or(if simulated { 1 } else { ROUNDS }).into();
    let mut report = Report::new(&rig, cublas.as_ref().map(Cublas::version), rounds);
    let plan = Plan {
        rig: &rig,
        cublas: cublas.as_ref().ok(),
        every_kernel: args.kernels,
        systems: args.systems.map(|it| it as usize).or(simulated.then_some(SIMULATED_SYSTEMS)),
        // Both batches, and cuBLAS's copy of one, must fit with room to spare.
        batch_bytes: BATCH_BYTES.min(rig.device().available_bytes()? as usize / 8),
        rounds,
    };

    let progress = common.console.progress(args.types.len() * args.sizes.len(), "sizes");
    for scalar in &args.types {
        for &n in &args.sizes {
            report.add(match scalar {
                Type::F64 => plan.measure::<f64>(n.into())?,
                Type::F32 => plan.measure::<f32>(n.into())?,
            });
            progress.inc(1);
        }
    }
    drop(progress);
    common.console.result(&report, |out| report.print(out, common.console.verbose))?;
    Ok(Outcome::Success)
}
