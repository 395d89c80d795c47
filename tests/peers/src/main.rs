//! The CPU benchmark. `cargo xtask bench` builds the peers' library, and then runs this program.
//!
//! `contest` times contestants against each other, `sections` says who meets whom and with what
//! target, and `report` and `plot` write it down. `race` measures against an earlier build instead
//! of the peers. docs/performance.md describes the method.

#[path = "../solvers/src/abi.rs"]
mod abi;
mod accuracy;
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
mod sections;
mod whole_calls;

use std::fs;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use lanesolve::internals::CATALOGUE;

use options::{Options, Section, Type};
use peers::Peers;
use race::Race;
use report::Report;
use sections::Bench;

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

fn main() -> Result<()> {
    let (options, start) = (Options::parse(), Instant::now());
    // The executable is in Cargo's `target/release`.
    let executable = std::env::current_exe()?;
    let target = executable.ancestors().nth(2).context("the executable has been moved")?;
    let (peers, rivals) = match &options.against {
        Some(earlier) => (None, ("Earlier build", earlier.display().to_string())),
        None => {
            let peers = Peers::load(&target.join("peers/release/libpeer_solvers.so"))?;
            let versions = peers.versions()?;
            (Some(peers), ("Peers", versions))
        }
    };
    let builds = target.join("race");
    let out = options.out.clone().unwrap_or_else(|| target.join("bench"));
    fs::create_dir_all(&out).with_context(|| format!("cannot create {out:?}"))?;

    let host = lanesolve::open("host")?;
    let mut report = Report::new(vec![
        ("CPU", format!("{} (threads: {})", host.facts().name, host.facts().multiprocessors)),
        ("Image", host.image(CATALOGUE)?.target.name.to_owned()),
        ("Catalogue's sizes", option_env!("LANESOLVE_SIZES").unwrap_or("default").to_owned()),
        rivals,
        ("Rounds", options.rounds.to_string()),
        ("Memory for each operand", format!("{} MiB", options.pool)),
    ]);
    for &section in &options.sections {
        if section == Section::Files && peers.is_some() {
            report.add([whole_calls::files()?]);
            continue;
        }
        for scalar in &options.types {
            report.add(match (&peers, scalar) {
                (Some(peers), Type::F64) => {
                    Bench::<f64>::new(&options, peers, &host)?.run(section)?
                }
                (Some(peers), Type::F32) => {
                    Bench::<f32>::new(&options, peers, &host)?.run(section)?
                }
                (None, Type::F64) => Race::<f64>::new(&options, &builds).run(section)?,
                (None, Type::F32) => Race::<f32>::new(&options, &builds).run(section)?,
            });
        }
    }

    let (met, all) = report.score();
    ensure!(all > 0, "none of these sections has any of these sizes");
    report.write(&out, |tables| plot::Plot(tables).to_string())?;
    let seconds = start.elapsed().as_secs();
    println!("{met} of {all} targets met, in {seconds} s. The results are in {}.", out.display());
    ensure!(met == all || !options.strict, "a target was missed");
    Ok(())
}
