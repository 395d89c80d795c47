//! The CPU benchmark. `cargo xtask bench` builds and runs it.
//!
//! `contest` times contestants against each other, `sections` says who meets whom and with what
//! target, and `report` and `plot` write it down. `race` measures against an earlier build instead
//! of the peers. docs/performance.md describes the method.

#[path = "../solvers/src/abi.rs"]
mod abi;
mod accuracy;
mod allocations;
mod bench;
mod contest;
mod contestant;
mod loaded;
mod memory;
mod options;
#[path = "../solvers/src/orders.rs"]
mod orders;
mod peers;
mod plot;
mod race;
mod report;
mod rivalry;
mod sections;
#[path = "../examples/shared_library.rs"]
mod shared_library;

use std::fs;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use lanesolve::internals::CATALOGUE;

use bench::Bench;
use options::{Options, Section, Type};
use peers::Peers;
use race::Race;
use report::{Report, Table};

/// A type that systems are solved in.
trait Real: lanesolve::Scalar + Into<f64> {
    const NAME: &str;
    const EPSILON: f64;

    fn nearest(value: f64) -> Self;
}

impl Real for f32 {
    const NAME: &str = "f32";
    const EPSILON: f64 = Self::EPSILON as f64;

    fn nearest(value: f64) -> Self {
        value as Self
    }
}

impl Real for f64 {
    const NAME: &str = "f64";
    const EPSILON: f64 = Self::EPSILON;

    fn nearest(value: f64) -> Self {
        value
    }
}

/// Runs a section against the peers, or else between the two builds that are in `races`.
fn run<T: Real>(section: Section, mut bench: Bench<T>, races: Option<&Path>) -> Result<Vec<Table>> {
    match races {
        None => sections::run(section, &mut bench),
        Some(folder) => Race { bench, folder }.run(section),
    }
}

fn main() -> Result<()> {
    let (options, start) = (Options::parse(), Instant::now());
    // The executable is in Cargo's `target/release`.
    let executable = std::env::current_exe()?;
    let target = executable.ancestors().nth(2).context("the executable has been moved")?;
    let (peers, builds) = (Peers::new(target.join("peers")), target.join("race"));
    let out = options.out.clone().unwrap_or_else(|| target.join("bench"));
    fs::create_dir_all(&out).with_context(|| format!("cannot create {out:?}"))?;

    let host = lanesolve::open("host")?;
    let mut report = Report::new(vec![
        ("CPU", format!("{} (threads: {})", host.facts().name, host.facts().multiprocessors)),
        ("Image", host.image(CATALOGUE)?.target.name.to_owned()),
        ("Catalogue's sizes", option_env!("LANESOLVE_SIZES").unwrap_or("default").to_owned()),
        ("Rounds", options.rounds.to_string()),
        ("Memory for each operand", format!("{} MiB", options.pool)),
    ]);
    if let Some(earlier) = &options.against {
        report.note("Earlier build", earlier.display().to_string());
    }
    let races = options.against.as_ref().map(|_| builds.as_path());
    for &section in &options.sections {
        if section == Section::Files && races.is_none() {
            report.add([sections::files::table()?]);
            continue;
        }
        for scalar in &options.types {
            report.add(match scalar {
                Type::F64 => run::<f64>(section, Bench::new(&options, &peers, &host)?, races)?,
                Type::F32 => run::<f32>(section, Bench::new(&options, &peers, &host)?, races)?,
            });
        }
    }
    if let Some(versions) = peers.versions()? {
        report.note("Peers", versions);
    }

    let (met, all) = report.score();
    ensure!(all > 0, "nothing was measured: each section was skipped, or has none of these sizes");
    report.write(&out, |tables| plot::Plot(tables).to_string())?;
    let seconds = start.elapsed().as_secs();
    println!("{met} of {all} targets met, in {seconds} s. The results are in {}.", out.display());
    ensure!(met == all || !options.strict, "a target was missed");
    Ok(())
}
