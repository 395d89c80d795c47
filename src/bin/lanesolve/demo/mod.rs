//! The `demo` subcommand: a batch from electrostatics, solved, verified and timed.

mod love;

use std::io::{self, Write};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use lanesolve::Solver;
use lanesolve::internals::ops::Scalar;
use lanesolve_formats::zeros;
use rayon::prelude::*;
use serde::Serialize;

use crate::common::{Common, Outcome};
use crate::timing::{Batch, Rig, Setting, accepted, median};
use love::{Comparison, Love, NODES, TOLERANCE};

const SYSTEMS: u32 = 4096;
const SIMULATED_SYSTEMS: u32 = 3;

/// The batch is solved again and again for this long.
const DURATION: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The number of systems [default: 4096, or 3 on a simulated GPU]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(3..=1 << 20))]
    systems: Option<u32>,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    setting: Setting,
    n: usize,
    systems: usize,
    values: Vec<Value>,
    backward_error: f64,
    /// The median of the runs, with the data on the device.
    systems_per_second: f64,
    runs: usize,
}

#[derive(Serialize)]
struct Value {
    d: f64,
    x: f64,
    computed: f64,
    known: f64,
}

pub(crate) fn run(args: &Args, common: &Common) -> Result<Outcome> {
    let rig = Rig::open(common)?;
    let simulated = rig.setting.simulated;
    let systems = args.systems.unwrap_or(if simulated { SIMULATED_SYSTEMS } else { SYSTEMS });
    let (n, systems) = (NODES, systems as usize);
    common.console.say(format_args!(
        "Love's equation for two charged discs: {systems} separations, each a dense {n} x {n} system in f64"
    ));

    let love = Love::new(n, systems);
    let (mut a, b) = (zeros(systems * n * n)?, vec![1.0; systems * n]);
    a.par_chunks_mut(n * n).enumerate().for_each(|(system, a)| love.assemble(system, a));

    let solver = Solver::with_device(n, rig.device())?.on(&rig.stream);
    let Batch { a, b, mut x, mut status } = rig.batch(&a, &b, systems)?;
    let mut solve = || rig.time(|| Ok(solver.solve(&a, &b, &mut x, &mut status)?));
    // The first call also loads the kernel.
    common.console.detail(format_args!("the first call took {:.1} ms", solve()? * 1e3));
    let start = Instant::now();
    let mut seconds = vec![solve()?];
    while !simulated && start.elapsed() < DURATION {
        seconds.push(solve()?);
    }

    let mut u = zeros(x.len())?;
    rig.stream.download(&x, &mut u)?;
    let report = Report {
        backward_error: accepted(Scalar::F64, solver.verify(&a, &b, &x, &status)?)?,
        values: love.compare(&u).iter().map(Value::checked).collect::<Result<_>>()?,
        runs: seconds.len(),
        systems_per_second: systems as f64 / median(seconds),
        setting: rig.setting.clone(),
        n,
        systems,
    };
    common.console.result(&report, |out| report.print(out))?;
    Ok(Outcome::Success)
}

impl Value {
    fn checked(comparison: &Comparison) -> Result<Self> {
        let &Comparison { d, x, computed, known } = comparison;
        ensure!(comparison.agrees(), "u({x}) at d = {d} is {computed}, but is known to be {known}");
        Ok(Self { d, x, computed, known })
    }
}

impl Report {
    fn print(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{}", self.setting)?;
        let mut row = |head: &str, text: String| writeln!(out, "{head:16}{text}");
        for Value { d, x, computed, known } in &self.values {
            row(&format!("u({x}), d = {d}"), format!("{computed:.10}, known {known:.8}"))?;
        }
        row("verified", format!("each within {TOLERANCE:e} of its known value"))?;
        let (error, rate) = (self.backward_error, self.systems_per_second);
        row("backward error", format!("{error:.2e} ({:.2} eps)", error / f64::EPSILON))?;
        let method = match self.setting.simulated {
            true => "simulated, so meaningless".to_owned(),
            false => format!("median of {} runs", self.runs),
        };
        row("speed", format!("{rate:.0} systems per second ({method})"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_solution_misses_every_known_value() {
        let comparisons = Love::new(NODES, 3).compare(&[0.7; 3 * NODES]);
        let errors = Vec::from_iter(comparisons.iter().filter_map(|it| Value::checked(it).err()));
        assert_eq!(errors.len(), 6);
        assert!(errors[0].to_string().starts_with("u(0) at d = 0.5 is "), "{}", errors[0]);
    }
}
