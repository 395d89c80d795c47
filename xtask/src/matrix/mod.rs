//! `cargo xtask test-matrix`: every architecture, through every stage that this machine can run.
//!
//! A row is a function that gives a [`Row`]. To add one, add it to [`jobs`].

mod builtins;
mod commands;
mod costs;
mod cpu;
mod image;
mod models;
pub(crate) mod report;
mod resources;
mod speed;
mod suite;
mod target;

use std::fs;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use lanesolve_abi::Refusal;
use lanesolve_kernels::internals::Sizes;
use lanesolve_llvm::{Arch, Target};
use rayon::prelude::*;

use self::report::{Matrix, Row};
use crate::nvidia::{NVDISASM, PTXAS};

/// The NVIDIA GPUs that get a row unless others are named.
const NVIDIA_ROWS: [u32; 8] = [70, 75, 80, 86, 89, 90, 100, 120];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Comma-separated rows; each gets a kernel of every schedule [default: all]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    targets: Vec<String>,
    /// Fails if a tool is missing
    #[arg(long)]
    strict: bool,
    /// Assembles and executes every kernel that is shipped, instead of a sample
    #[arg(long)]
    full: bool,
    /// Installs NVIDIA's assembler and disassembler into target/, with pip
    #[arg(long)]
    fetch_ptxas: bool,
    /// Builds `lanesolve` in the release profile
    #[arg(long)]
    release: bool,
    /// Receives matrix.json and junit.xml
    #[arg(long, default_value = "target/test-matrix", value_name = "DIR")]
    out: PathBuf,
}

/// What every row is given.
pub(crate) struct Setting {
    pub(crate) full: bool,
    /// Whether the rows were named one by one.
    is_listed: bool,
    /// Those of `program`.
    sizes: Sizes,
    /// The `lanesolve` command.
    pub(crate) program: PathBuf,
    pub(crate) ptxas: Option<PathBuf>,
    nvdisasm: Option<PathBuf>,
    /// An empty folder, which is removed at the end.
    pub(crate) folder: PathBuf,
}

type Job = Box<dyn Fn(&Setting) -> Row + Sync>;

/// Every row by its name, and whether it runs by default.
fn jobs() -> Vec<(&'static str, bool, Job)> {
    let mut jobs: Vec<(_, _, Job)> = Vec::new();
    for target in Target::ALL {
        let is_rare = matches!(target.arch, Arch::Nvptx { sm, .. } if !NVIDIA_ROWS.contains(&sm));
        jobs.push((target.name, !is_rare, Box::new(|it| target::row(it, target))));
    }
    for (name, model) in models::MODELS {
        jobs.push((name, true, Box::new(move |it| models::row(it, name, model))));
    }
    jobs.push((models::HEADER_ROW, true, Box::new(models::header_row)));
    for compiler in models::header::COMPILERS {
        jobs.push((compiler.row, true, Box::new(|it| models::header::row(it, compiler))));
    }
    jobs.push((models::header::refusals::ROW, true, Box::new(models::header::refusals::row)));
    for refusal in Refusal::ALL {
        for &name in refusal.names {
            jobs.push((name, true, Box::new(|it| commands::refused(it, name, refusal))));
        }
    }
    jobs.push((speed::ROW, true, Box::new(speed::row)));
    jobs.push(("repeatable", true, Box::new(commands::repeats)));
    jobs
}

pub(crate) fn main(args: &Args) -> Result<()> {
    let (start, mut jobs) = (Instant::now(), jobs());
    let is_listed = !args.targets.is_empty();
    let names: Vec<&str> = args.targets.iter().map(|name| name.trim()).collect();
    for name in names.iter().filter(|&&it| it != "default" && jobs.iter().all(|job| job.0 != it)) {
        Target::named(name).context("the matrix has no such row")?;
    }
    let is_default =
        |name| names.contains(&"default") && Target::named(name).is_ok_and(|it| it.default);
    jobs.retain(
        |&(name, is_usual, _)| {
            if is_listed { names.contains(&name) || is_default(name) } else { is_usual }
        },
    );

    fs::create_dir_all(&args.out).with_context(|| format!("cannot make {}", args.out.display()))?;
    let folder = tempfile::tempdir_in(&args.out)?;
    let program = crate::sim::build_lanesolve(args.release)?;
    let setting = Setting {
        full: args.full,
        is_listed,
        sizes: std::env::var_os("LANESOLVE_SIZES").unwrap_or_default().to_string_lossy().parse()?,
        ptxas: PTXAS.find(args.fetch_ptxas)?,
        nvdisasm: NVDISASM.find(args.fetch_ptxas)?,
        folder: std::path::absolute(folder.path())?,
        program,
    };
    let run = |(name, _, job): &(&str, bool, Job)| {
        let row = job(&setting);
        eprintln!("{:6.0} s  {name}", start.elapsed().as_secs_f64());
        row
    };
    let rows = jobs.par_iter().with_max_len(1).map(run).collect();

    let matrix = Matrix::new(rows, args.full, args.strict);
    fs::write(args.out.join("matrix.json"), serde_json::to_string_pretty(&matrix)? + "\n")?;
    fs::write(args.out.join("junit.xml"), matrix.junit()?)?;
    println!("{matrix}\nwrote matrix.json and junit.xml in {}", args.out.display());
    ensure!(matrix.failures() == 0, "{} of the matrix's cells failed", matrix.failures());
    Ok(())
}
