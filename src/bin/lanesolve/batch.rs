//! The subcommands that take a batch from files to files: `solve`, `inv`, `det`, `slogdet` and
//! `rcond`.
//!
//! The batch passes through memory one tile at a time. Everything that can be refused is refused
//! before the first tile, and no output takes its name before every output is complete.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Args;
use lanesolve::internals::CATALOGUE;
use lanesolve::internals::ops::{Dims, Extent, Flags, Op, Role};
use lanesolve_formats::{self as files, Batch, Output, Tiling, counted, zeros};
use serde::Serialize;

use crate::common::{Common, Outcome};
use crate::compute::{Engine, Scalar, Tile};
use crate::summary::{Accuracy, Failures, Suspects};

/// The name of standard input, or of standard output.
const STANDARD: &str = "-";

/// The name of a subcommand, and the operation that it runs.
type Command = (&'static str, Op);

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
    /// Scale the rows by powers of two first, for equations in very different units
    #[arg(long)]
    equilibrate: bool,
    /// Count a numerically singular system as failed, with the status n + 1
    #[arg(long)]
    strict: bool,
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
pub(crate) struct InverseArgs {
    #[command(flatten)]
    matrices: MatrixArgs,
    /// Check each result, and warn of large backward errors and ill-conditioned systems
    #[arg(long)]
    verify: bool,
}

#[derive(Args)]
pub(crate) struct SolveArgs {
    #[command(flatten)]
    shared: InverseArgs,
    /// The right-hand sides: vectors (..., n), matrices (..., n, k), or one vector for all
    b: PathBuf,
    /// Solve with the transpose of each matrix
    #[arg(long)]
    transpose: bool,
}

pub(crate) fn solve(args: &SolveArgs, common: &Common) -> Result<Outcome> {
    let op = if args.transpose { Op::SolveTransposed } else { Op::Solve };
    Job::open(("solve", op), &args.shared.matrices, Some(&args.b), args.shared.verify, common)?
        .run()
}

pub(crate) fn inverse(args: &InverseArgs, common: &Common) -> Result<Outcome> {
    Job::open(("inv", Op::Inverse), &args.matrices, None, args.verify, common)?.run()
}

pub(crate) fn run(command: Command, args: &MatrixArgs, common: &Common) -> Result<Outcome> {
    Job::open(command, args, None, false, common)?.run()
}

/// A batch whose inputs are open and fit together.
struct Job<'a> {
    command: &'static str,
    op: Op,
    args: &'a MatrixArgs,
    batch: Batch,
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
    suspects: &'a Suspects,
    #[serde(flatten)]
    accuracy: Option<&'a Accuracy>,
    seconds: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<Output<T>>,
}

impl<'a> Job<'a> {
    fn open(
        (command, op): Command,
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
        files::remove_outputs_on_signals();
        let tell = |notice| console.notice(notice);
        let mut batch = Batch::open(a, lanesolve::MAX_ORDER, &tell)?;
        if let Some(b) = b {
            batch = batch.with_right_sides(b, &tell)?;
        }
        Ok(Self { command, op, args, batch, verify, common, started })
    }

    fn run(&self) -> Result<Outcome> {
        if self.inputs().all(|input| input.is_single()) {
            self.run_in::<f32>()
        } else {
            self.run_in::<f64>()
        }
    }

    fn inputs(&self) -> impl Iterator<Item = &files::Array> {
        [&self.batch.a].into_iter().chain(&self.batch.b)
    }

    /// The shape of one system's result.
    fn entry(&self) -> Vec<usize> {
        if let Some(b) = &self.batch.b {
            return b.shape()[self.batch.extents.len()..].to_vec();
        }
        let extents = self.op.operand(Role::X).into_iter().flat_map(|x| x.extents);
        let dims = Dims::square(self.batch.n, 1);
        extents.filter(|&it| it != Extent::Fixed(1)).map(|it| it.of(dims)).collect()
    }

    fn run_in<T: Scalar>(&self) -> Result<Outcome> {
        let Self { args, common, .. } = self;
        let (systems, n) = (self.batch.systems(), self.batch.n);
        let (batch, entry, console) = (&self.batch.extents, self.entry(), common.console);
        let columns = if self.op == Op::Rcond { n } else { *entry.get(1).unwrap_or(&1) };
        let mut flags = Flags::CHECK_PIVOTS;
        flags.set(Flags::EQUILIBRATE, args.equilibrate);
        let engine = Engine::<T>::new(self.op, flags, [systems, n, columns], common)?;
        let image = engine.device.image(CATALOGUE)?.target.name;
        console.detail(format_args!("device {}, image {image}", engine.device.facts()));

        let mut result = Output::<T>::create(args.output(), batch, &entry)?;
        let status = args.status.as_deref().map(|path| Output::create(Some(path), batch, &[]));
        let mut status = status.transpose()?;
        let (failures, suspects, accuracy) = self.compute(&engine, &mut result, status.as_mut())?;

        // Files go first: one that fails must not leave a result on standard output.
        let mut staged = Vec::from_iter(status.map(Output::finish).transpose()?.flatten());
        let result = if console.json && args.output().is_none() {
            Some(result)
        } else {
            staged.extend(result.finish()?);
            None
        };
        let report = Report {
            command: self.command,
            device: engine.device.id().to_string(),
            image,
            dtype: T::NAME,
            n,
            shape: [batch.as_slice(), &entry].concat(),
            systems,
            failed: failures.count(),
            failures: &failures,
            suspects: &suspects,
            accuracy: self.verify.then_some(&accuracy),
            seconds: self.started.elapsed().as_secs_f64(),
            result,
        };
        console.result(&report, |_| Ok(()))?;
        files::commit(&staged)?;

        let Report { command, device, dtype, seconds, .. } = report;
        console.say(format_args!(
            "{command}: {} of {n} x {n} in {dtype} on {device} ({image}), {seconds:.3} s",
            counted(systems, "system")
        ));
        accuracy.tell::<T>(n, batch, console);
        suspects.tell::<T>(batch, console);
        failures.tell(batch, console);
        Ok(if failures.count() == 0 { Outcome::Success } else { Outcome::SomeFailed })
    }

    fn compute<T: Scalar>(
        &self,
        engine: &Engine<T>,
        result: &mut Output<T>,
        mut status: Option<&mut Output<i32>>,
    ) -> Result<(Failures, Suspects, Accuracy)> {
        let Self { batch, common: Common { console, .. }, .. } = self;
        let x_len: usize = self.entry().iter().product();
        let (a_len, b_len) =
            (batch.n * batch.n, if batch.b.is_some() || self.verify { x_len } else { 0 });
        // A system's status, rcond and place in a Fortran file count as four more numbers.
        let systems = engine.tile_bytes() / ((a_len + b_len + x_len + 4) * size_of::<T>());
        let fortran = self.inputs().any(files::Array::is_fortran);
        let tiling = Tiling::new(&batch.extents, systems.max(1), fortran);
        let most = tiling.systems();
        console.detail(format_args!("tiles of up to {}", counted(most, "system")));

        let [mut a_room, mut b_room, mut x_room] =
            [zeros(most * a_len)?, zeros(most * b_len)?, zeros(most * x_len)?];
        if batch.b.is_none() {
            // An inverse is verified as the solution of A X = I.
            for identity in b_room.chunks_mut(a_len) {
                identity.iter_mut().step_by(batch.n + 1).for_each(|one| *one = T::from_f64(1.0));
            }
        }
        let (mut statuses, mut spare) = (zeros(most)?, Vec::new());
        let (mut failures, mut accuracy) = (Failures::default(), Accuracy::default());
        let mut suspects = Suspects::default();
        let progress = console.progress(batch.systems(), "systems");
        for region in tiling.regions() {
            let count = region.len();
            let mut tile = Tile {
                a: &mut a_room[..count * a_len],
                b: &mut b_room[..count * b_len],
                x: &mut x_room[..count * x_len],
                status: &mut statuses[..count],
            };
            let unreadable = |name| format!("cannot read the rest of {name}");
            batch.a.read(&region, tile.a, &mut spare).with_context(|| unreadable("A"))?;
            if let Some(b) = &batch.b {
                b.read(&region, tile.b, &mut spare).with_context(|| unreadable("B"))?;
            }
            engine.run(&mut tile)?;
            let number = |system| region.position(&batch.extents, system);
            suspects.add_noisy_pivots(tile.status, batch.n, self.args.strict, number);
            result.write(&region, tile.x)?;
            if let Some(status) = &mut status {
                status.write(&region, tile.status)?;
            }

            failures.add(tile.status, batch.n, number);
            if self.op == Op::Determinant {
                suspects.add_determinants(&tile, number);
            }
            if self.verify {
                accuracy.add(engine, &tile, number)?;
            }
            progress.inc(count as u64);
        }
        Ok((failures, suspects, accuracy))
    }
}
