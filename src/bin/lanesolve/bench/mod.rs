//! The `bench` subcommand: a device's throughput, against its copy bandwidth and cuBLAS.
//!
//! A figure is reported only if the run that it timed gave right results.

mod cublas;
mod measure;
mod report;
mod work;

use std::io::{self, Write};

use anyhow::{Result, anyhow, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::value_parser;
use lanesolve::internals::ops::{Dims, Op, Scalar};
use lanesolve::runtime::Backend;

use crate::common::{Common, Outcome};
use crate::timing::Rig;
use cublas::Cublas;
use measure::Plan;
use report::{CSV_HEADER, Report};

const ROUNDS: u16 = 9;

/// A simulator only shows that the command works.
const SIMULATED_SYSTEMS: usize = 5;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The sizes to measure: orders such as 8, or rows and columns such as 12x3
    #[arg(
        long,
        value_name = "N,...",
        value_delimiter = ',',
        default_value = "2,3,4,6,8,12,16,24,32,64",
        value_parser = size,
    )]
    sizes: Vec<Dims>,
    /// The types to measure
    #[arg(long, value_name = "TYPE,...", value_delimiter = ',', default_value = "f64",
        value_parser = PossibleValuesParser::new(Scalar::ALL.map(Scalar::name))
            .try_map(|name| Scalar::ALL.into_iter().find(|it| it.name() == name).ok_or(name)))]
    types: Vec<Scalar>,
    /// The operations to measure
    #[arg(
        long,
        value_name = "OP,...",
        value_delimiter = ',',
        default_value = Op::SolveOne.name(),
        value_parser = PossibleValuesParser::new(Op::ALL.map(Op::name).into_iter().chain(["all"])),
    )]
    ops: Vec<String>,
    /// Store the matrices by columns
    #[arg(long)]
    column_major: bool,
    /// Use matrices in which the candidates for every pivot tie
    #[arg(long)]
    ties: bool,
    /// Keep the operands in host memory, so that each call crosses the bus
    #[arg(long)]
    host_memory: bool,
    /// Print each figure at once, as a line of CSV, and go on after a failure
    #[arg(long, conflicts_with = "json")]
    csv: bool,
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

/// Reads `N` or `MxN`.
fn size(text: &str) -> Result<Dims> {
    let (m, n) = text.split_once('x').unwrap_or((text, text));
    let dims = Dims { m: m.parse()?, ..Dims::square(n.parse()?, work::NRHS) };
    ensure!(
        Op::ALL.iter().any(|&op| op.limits().admit(fitted(op, dims))),
        "no operation takes this size"
    );
    Ok(dims)
}

/// The size at which `op` is measured. For a band, `MxN` gives its diagonals, and `N` means five.
fn fitted(op: Op, dims @ Dims { m, n, nrhs, .. }: Dims) -> Dims {
    match op.limits() {
        limits if limits.is_band() => Dims { nrhs, ..limits.size(if m == n { 5 } else { m }, n) },
        _ => dims,
    }
}

impl Args {
    /// Under `all`, an operation is measured at those of the sizes that it takes.
    fn contests(&self) -> Result<Vec<(Op, Scalar, Dims)>> {
        let mut contests = Vec::new();
        let is_given = |name: &str| self.ops.iter().any(|given| given == name);
        let is_in_all = |op: Op| is_given("all") && lanesolve::internals::is_built(op.method());
        for op in Op::ALL.into_iter().filter(|&op| is_given(op.name()) || is_in_all(op)) {
            let limits = op.limits();
            let sizes = Vec::from_iter(
                self.sizes.iter().map(|&dims| fitted(op, dims)).filter(|&dims| limits.admit(dims)),
            );
            let takes_all = sizes.len() == self.sizes.len();
            ensure!(takes_all || !is_given(op.name()), "{} takes only {limits}", op.name());
            for &scalar in &self.types {
                contests.extend(sizes.iter().map(|&dims| (op, scalar, dims)));
            }
        }
        Ok(contests)
    }
}

pub(crate) fn run(args: &Args, common: &Common) -> Result<Outcome> {
    let (rig, host, console) = (Rig::open(common)?, Rig::host()?, common.console);
    let simulated = rig.setting.simulated;
    let cublas = match rig.device().id().backend {
        Backend::Cuda if args.host_memory => Err(anyhow!("it takes no operands in host memory")),
        Backend::Cuda => Cublas::open(&rig.stream),
        _ => Err(anyhow!("this is not a CUDA device")),
    };
    let plan = Plan {
        rig: &rig,
        memory: if args.host_memory { &host } else { &rig },
        cublas: cublas.as_ref().ok(),
        every_kernel: args.kernels,
        column_major: args.column_major,
        ties: args.ties,
        systems: args.systems.map(|it| it as usize).or(simulated.then_some(SIMULATED_SYSTEMS)),
        rounds: args.rounds.unwrap_or(if simulated { 1 } else { ROUNDS }).into(),
    };
    let mut report = Report::new(&plan, cublas.as_ref().map(Cublas::version));
    let contests = args.contests()?;

    let mut outcome = Outcome::Success;
    if args.csv {
        writeln!(io::stdout(), "{CSV_HEADER}")?;
    }
    let progress = console.progress(contests.len(), "sizes");
    for (op, scalar, dims) in progress.wrap_iter(contests.into_iter()) {
        let failures = match plan.measure(op, scalar, dims) {
            Ok(measurement) => {
                let row = report.add(&measurement);
                if args.csv {
                    progress.suspend(|| row.print_csv(&mut io::stdout()))?;
                }
                measurement.failures
            }
            Err(error) => vec![error],
        };
        for error in failures {
            let error = if op == Op::SolveOne { error } else { error.context(op.name()) };
            if !args.csv {
                return Err(error);
            }
            console.error(&error);
            outcome = Outcome::SomeFailed;
        }
    }
    drop(progress);
    if !args.csv {
        console.result(&report, |out| report.print(out, console.verbose))?;
    }
    Ok(outcome)
}
