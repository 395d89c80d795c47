//! What a subcommand asks for, and the opening of its inputs. The shapes and types of its operands
//! follow from its operation's row in the table of operations.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use clap::Args;
use lanesolve::internals::ops::{Dims, Flags, Limits, Op, Role};
use lanesolve_formats::{self as files, Batch, Rows};

use crate::console::Console;

/// The name of standard input, or of standard output.
const STANDARD: &str = "-";

/// The files that every job has.
#[derive(Args)]
pub(crate) struct Files {
    /// The matrices, of shape (..., rows, columns)
    a: PathBuf,
    /// Write the result here, as .npy, .mtx or text by extension [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Write each system's status here: 0 solved, -1 not finite, k > 0 a bad pivot at step k, or no convergence
    #[arg(long, value_name = "S.npy")]
    status: Option<PathBuf>,
}

/// One operation on a batch in files.
pub(crate) struct Job<'a> {
    /// The subcommand.
    pub(crate) name: &'static str,
    pub(crate) op: Op,
    pub(crate) files: &'a Files,
    /// The right-hand sides, if the operation has them.
    pub(crate) b: Option<&'a Path>,
    /// The rows of each rectangular matrix, if the user has said.
    pub(crate) rows: Option<usize>,
    /// The diagonals of a band that are below its main one, if the user has said.
    pub(crate) lower: Option<usize>,
    /// The operand that goes to `--output`, or to standard output.
    pub(crate) result: Role,
    /// The files for its other outputs.
    pub(crate) further: Vec<(Role, Option<&'a Path>)>,
    pub(crate) flags: Flags,
    pub(crate) tolerance: f64,
    /// What a system with a positive status is called.
    pub(crate) failure: &'static str,
    /// Whether a pivot that is only rounding noise counts as a failure.
    pub(crate) strict: bool,
    /// Whether the backward error and the condition of a solve or an inverse are measured.
    pub(crate) verify: bool,
}

impl<'a> Job<'a> {
    pub(crate) fn new(name: &'static str, op: Op, files: &'a Files) -> Self {
        Self {
            name,
            op,
            files,
            b: None,
            rows: None,
            lower: None,
            result: Role::X,
            further: Vec::new(),
            flags: Flags::empty(),
            tolerance: 0.0,
            failure: "singular",
            strict: false,
            verify: false,
        }
    }

    /// The file that takes an output, if one does.
    pub(crate) fn file(&self, role: Role) -> Option<&'a Path> {
        match role {
            _ if role == self.result => self.files.output.as_deref().filter(|&it| it != STANDARD),
            Role::Status => self.files.status.as_deref(),
            _ => self.further.iter().find(|it| it.0 == role)?.1,
        }
    }

    /// Opens the inputs, and checks that they fit the operation and one another.
    pub(crate) fn open(&self, console: Console) -> Result<(Batch, Dims)> {
        let input = |path: &'a Path| if path == STANDARD { Path::new("/dev/stdin") } else { path };
        let (a, b) = (input(&self.files.a), self.b.map(input));
        let mut outputs = Vec::new();
        for operand in self.op.operands() {
            let file = self.file(operand.role);
            ensure!(file.is_none_or(|it| it != STANDARD), "--{} needs a file, not -", operand.name);
            outputs.extend(file);
        }
        files::ensure_distinct(&Vec::from_iter([a].into_iter().chain(b)), &outputs)?;
        files::remove_outputs_on_signals();

        let (limits, tell) = (self.op.limits(), |notice| console.notice(notice));
        let rows = match limits {
            Limits::Square(_) => Rows::Square,
            _ => self.rows.map_or(Rows::Any, Rows::Given),
        };
        let mut batch = Batch::open(a, rows, &tell)?;
        let [m, n] = batch.size;
        if limits.is_band() && self.lower.is_none() {
            ensure_plain_band(a, batch.size)?;
        }
        let mut dims = Dims { nrhs: 1, ..self.op.size([m, n], self.lower.unwrap_or(m / 2)) };
        match (limits, a.display()) {
            _ if limits.admit(dims) => {}
            (Limits::Square(most), a) => bail!("{a}: n is {n}, and must be from 1 to {most}"),
            (Limits::Band { .. }, a) => bail!(
                "{a}: the bands have order {n}, and {} of {m} diagonals below the main one, but {} takes {limits}",
                dims.lower,
                self.name
            ),
            (_, a) => bail!("{a}: the matrices are {m} x {n}, but {} takes {limits}", self.name),
        }
        if let Some((path, operand)) = b.zip(self.op.operand(Role::B)) {
            batch = batch.with_right_sides(path, operand.extents[0].of(dims), &tell)?;
            dims.nrhs = batch.columns_of_b().unwrap_or(1);
        }
        Ok((batch, dims))
    }
}

/// Without `--lower`, a band must have as many diagonals on each side, and not look like a full matrix.
fn ensure_plain_band(path: &Path, [diagonals, n]: [usize; 2]) -> Result<()> {
    let path = path.display();
    ensure!(
        diagonals != n || n == 1,
        "{path} is square, so it may be a full matrix, which `lanesolve solve` takes; if it has a row \
         for each diagonal, pass --lower"
    );
    ensure!(
        diagonals % 2 == 1,
        "{path}: a band with {diagonals} diagonals needs --lower; for several bands one below the \
         other, pass --rows"
    );
    Ok(())
}
