//! The subcommands that take a batch from files to files: `solve`, `inv`, `det` and `rcond`.
//!
//! The batch passes through memory one tile at a time. Everything that can be refused is refused
//! before the first tile, and no output takes its name before every output is complete.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Args;
use lanesolve::internals::CATALOGUE;
use lanesolve_formats::{self as files, Matrices, Output, RightSides, Tiling, counted, zeros};
use serde::Serialize;

use crate::common::{Common, Outcome};
use crate::compute::{Engine, Operation, Scalar, Tile};
use crate::summary::{Accuracy, Failures};

/// The name of standard input, or of standard output.
const STANDARD: &str = "-";

#[derive(Args)]
pub(crate) struct MatrixArgs {
    /// The matrices, of shape (..., n, n)
    a: PathBuf,
    /// Write the result here, as .npy, .mtx or text by extension [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Write each system's status here: 0 solved, k pivot k is zero, -1 not finite
    #[arg(long, value_name = "S.npy")]
    status: Option<PathBuf>,
}

impl MatrixArgs {
    /// The file that takes the result, unless standard output does.
    fn output(&self) -> Option<&Path> {
        self.output.as_deref().filter(|&path| path != STANDARD)
    }
}

fn input(path: &Path) -> &Path {
    if path == STANDARD { Path::new("/dev/stdin") } else { path }
}

#[derive(Args)]
pub(crate) struct SolveArgs {
    #[command(flatten)]
    matrices: MatrixArgs,
    /// The right-hand sides: vectors (..., n), matrices (..., n, k), or one vector for all
    b: PathBuf,
    /// Solve with the transpose of each matrix
    #[arg(long)]
    transpose: bool,
    /// Report the worst backward error, and warn of ill-conditioned systems
    #[arg(long)]
    verify: bool,
}

pub(crate) fn solve(args: &SolveArgs, common: &Common) -> Result<Outcome> {
    let operation = Operation::Solve { transpose: args.transpose };
    Job::open(operation, &args.matrices, Some(&args.b), args.verify, common)?.run()
}

pub(crate) fn run(operation: Operation, args: &MatrixArgs, common: &Common) -> Result<Outcome> {
    Job::open(operation, args, None, false, common)?.run()
}

/// A batch whose inputs are open and fit together.
struct Job<'a> {
    operation: Operation,
    args: &'a MatrixArgs,
    a: Matrices,
    b: Option<RightSides>,
    verify: bool,
    common: &'a Common,
    started: Instant,
}

/// What `--json` prints.
#[derive(Serialize)]
#[serde(bound = "")]
struct Report<'a, T: Scalar> {
    command: &'static str,
    device: String,
    image: &'static str,
    dtype: &'static str,
    n: usize,
    shape: Vec<usize>,
    systems: usize,
    failed: usize,
    #[serde(flatten)]
    failures: &'a Failures,
    #[serde(flatten)]
    accuracy: Option<&'a Accuracy>,
    seconds: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<Output<T>>,
}

impl<'a> Job<'a> {
    fn open(
        operation: Operation,
        args: &'a MatrixArgs,
        b: Option<&Path>,
        verify: bool,
        common: &'a Common,
    ) -> Result<Self> {
        let (started, console) = (Instant::now(), common.console);
        let (a, b, status) = (input(&args.a), b.map(input), args.status.as_deref());
        ensure!(status.is_none_or(|path| path != STANDARD), "--status needs a file, not -");
        let inputs = [Some(a), b].into_iter().flatten();
        let outputs = [args.output(), status].into_iter().flatten();
        files::ensure_distinct(&Vec::from_iter(inputs), &Vec::from_iter(outputs))?;
        let a = Matrices::open(a, lanesolve::MAX_ORDER, &|notice| console.notice(notice))?;
        let b = b.map(|b| RightSides::open(b, &a, &|notice| console.notice(notice))).transpose()?;
        Ok(Self { operation, args, a, b, verify, common, started })
    }

    fn run(&self) -> Result<Outcome> {
        if self.inputs().all(|input| input.is_single()) {
            self.run_in::<f32>()
        } else {
            self.run_in::<f64>()
        }
    }

    fn inputs(&self) -> impl Iterator<Item = &files::Array> {
        [&self.a.array].into_iter().chain(self.b.as_ref().map(|b| &b.array))
    }

    /// The shape of one system's result.
    fn entry(&self) -> Vec<usize> {
        match (&self.b, self.operation) {
            (Some(b), _) => b.entry.clone(),
            (None, Operation::Inverse) => vec![self.a.n; 2],
            (None, _) => Vec::new(),
        }
    }

    fn run_in<T: Scalar>(&self) -> Result<Outcome> {
        let Self { args, a, common, .. } = self;
        let (batch, entry, console) = (&a.batch, self.entry(), common.console);
        let columns =
            if self.operation == Operation::Rcond { a.n } else { *entry.get(1).unwrap_or(&1) };
        let engine = Engine::<T>::new(self.operation, [a.systems(), a.n, columns], common)?;
        let image = engine.device.image(CATALOGUE)?.target.name;
        console.detail(format_args!("device {}, image {image}", engine.device.facts()));

        let mut result = Output::<T>::create(args.output(), batch, &entry)?;
        let status = args.status.as_deref().map(|path| Output::create(Some(path), batch, &[]));
        let mut status = status.transpose()?;
        let (failures, accuracy) = self.compute(&engine, &mut result, status.as_mut())?;

        // Files go first: one that fails must not leave a result on standard output.
        let mut staged = Vec::from_iter(status.map(Output::finish).transpose()?.flatten());
        let result = if console.json && args.output().is_none() {
            Some(result)
        } else {
            staged.extend(result.finish()?);
            None
        };
        let report = Report {
            command: self.operation.name(),
            device: engine.device.id().to_string(),
            image,
            dtype: T::NAME,
            n: a.n,
            shape: [batch.as_slice(), &entry].concat(),
            systems: a.systems(),
            failed: failures.count(),
            failures: &failures,
            accuracy: self.verify.then_some(&accuracy),
            seconds: self.started.elapsed().as_secs_f64(),
            result,
        };
        console.result(&report, |_| Ok(()))?;
        files::commit(&staged)?;

        let Report { command, device, dtype, n, systems, seconds, .. } = report;
        console.say(format_args!(
            "{command}: {} of {n} x {n} in {dtype} on {device} ({image}), {seconds:.3} s",
            counted(systems, "system")
        ));
        accuracy.tell::<T>(batch, console);
        failures.tell(batch, console);
        Ok(if failures.count() == 0 { Outcome::Success } else { Outcome::SomeFailed })
    }

    fn compute<T: Scalar>(
        &self,
        engine: &Engine<T>,
        result: &mut Output<T>,
        mut status: Option<&mut Output<i32>>,
    ) -> Result<(Failures, Accuracy)> {
        let Self { a, b, common: Common { console, .. }, .. } = self;
        let x_len: usize = self.entry().iter().product();
        let (a_len, b_len) = (a.n * a.n, if b.is_some() { x_len } else { 0 });
        // A system's status, rcond and place in a Fortran file count as four more numbers.
        let systems = engine.tile_bytes() / ((a_len + b_len + x_len + 4) * size_of::<T>());
        let fortran = self.inputs().any(files::Array::is_fortran);
        let tiling = Tiling::new(&a.batch, systems.max(1), fortran);
        let most = tiling.systems();
        console.detail(format_args!("tiles of up to {}", counted(most, "system")));

        let [mut a_room, mut b_room, mut x_room] =
            [zeros(most * a_len)?, zeros(most * b_len)?, zeros(most * x_len)?];
        let (mut statuses, mut spare) = (zeros(most)?, Vec::new());
        let (mut failures, mut accuracy) = (Failures::default(), Accuracy::default());
        let progress = console.progress(a.systems(), "systems");
        for region in tiling.regions() {
            let count = region.len();
            let mut tile = Tile {
                a: &mut a_room[..count * a_len],
                b: &mut b_room[..count * b_len],
                x: &mut x_room[..count * x_len],
                status: &mut statuses[..count],
            };
            let unreadable = |name| format!("cannot read the rest of {name}");
            a.array.read(&region, tile.a, &mut spare).with_context(|| unreadable("A"))?;
            if let Some(b) = b {
                b.array.read(&region, tile.b, &mut spare).with_context(|| unreadable("B"))?;
            }
            engine.run(&mut tile)?;
            result.write(&region, tile.x)?;
            if let Some(status) = &mut status {
                status.write(&region, tile.status)?;
            }

            let number = |system| region.position(&a.batch, system);
            let summary = engine.summary(&tile, self.verify)?;
            failures.add(&summary, tile.status, number);
            if self.verify {
                accuracy.add(&summary, tile.status, &engine.rconds(&tile)?, number);
            }
            progress.inc(count as u64);
        }
        Ok((failures, accuracy))
    }
}
