//! The `check` subcommand: runs the library's conformance suite, and reports on each device.

use std::io::{self, Write};

use anyhow::{Result, ensure};
use lanesolve::internals::conformance::{self, Subject, Verdict};
use serde::Serialize;

use crate::console::printable;
use crate::{Common, Outcome};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Run every kernel of each device's image, and every size
    #[arg(long)]
    full: bool,
    /// Run only these cases or groups, such as hard or kernels/solve_f64_9
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    only: Vec<String>,
    /// Print the names of the cases instead of running them
    #[arg(long, conflicts_with = "json")]
    list: bool,
}

#[derive(Serialize)]
struct Report {
    full: bool,
    devices: Vec<Checked>,
    /// Why a GPU or a CPU image was not checked.
    not_checked: Vec<String>,
}

#[derive(Serialize)]
struct Checked {
    device: String,
    name: String,
    architecture: String,
    image: &'static str,
    simulated: bool,
    cases: Vec<Case>,
}

#[derive(Serialize)]
struct Case {
    name: String,
    #[serde(flatten)]
    verdict: Verdict,
}

pub(crate) fn run(args: &Args, common: &Common) -> Result<Outcome> {
    let mut report = Report { full: args.full, devices: Vec::new(), not_checked: Vec::new() };
    let mut subjects = Vec::new();
    for device in conformance::devices(common.device.as_deref())? {
        match device {
            Ok(device) => subjects.push(Subject::new(device, args.full)?),
            Err(reason) => report.not_checked.push(reason),
        }
    }
    let mut plans: Vec<_> = subjects.iter().map(conformance::cases).collect();
    for path in &args.only {
        let exists = plans.iter().flatten().any(|case| case.is_under(path));
        ensure!(exists, "no case or group is named {path:?}; --list prints their names");
    }
    for (subject, plan) in subjects.iter().zip(&mut plans) {
        plan.retain(|case| args.only.is_empty() || args.only.iter().any(|it| case.is_under(it)));
        if args.list {
            plan.iter().try_for_each(|case| writeln!(io::stdout(), "{}", case.name))?;
            continue;
        }
        let bar = common.console.progress(plan.len(), "cases");
        let run =
            |case: &conformance::Case| Case { name: case.name.clone(), verdict: case.run(subject) };
        let facts = subject.device.facts();
        report.devices.push(Checked {
            device: facts.id.to_string(),
            name: facts.name.clone(),
            architecture: facts.architecture.to_string(),
            image: subject.images[0].1.target.name,
            simulated: subject.simulated,
            cases: bar.wrap_iter(plan.iter()).map(run).collect(),
        });
    }
    if args.list {
        return Ok(Outcome::Success);
    }
    common.console.result(&report, |out| report.print(out, common.console.verbose))?;
    let mut cases = report.devices.iter().flat_map(|device| &device.cases);
    let has_failed = cases.any(|case| matches!(case.verdict, Verdict::Failed(_)));
    Ok(if has_failed { Outcome::SomeFailed } else { Outcome::Success })
}

impl Report {
    fn print(&self, out: &mut dyn Write, verbose: bool) -> io::Result<()> {
        let mut line = |text: String| writeln!(out, "{}", printable(text));
        for Checked { device, name, architecture, image, cases, .. } in &self.devices {
            line(format!("{device} ({name}, {architecture}), image {image}"))?;
            let (mut passed, mut reduced, mut skipped, mut failed) = (0, 0, 0, 0);
            for Case { name, verdict } in cases {
                let (count, word, detail) = match verdict {
                    Verdict::Passed => (&mut passed, "passed", None),
                    Verdict::Reduced(how) => (&mut reduced, "reduced", Some(how)),
                    Verdict::Skipped(why) => (&mut skipped, "skipped", Some(why)),
                    Verdict::Failed(why) => (&mut failed, "FAILED", Some(why)),
                };
                *count += 1;
                if verbose || matches!(verdict, Verdict::Failed(_)) {
                    let detail = detail.map_or(String::new(), |detail| format!(": {detail}"));
                    line(format!("  {word:8}{name}{detail}"))?;
                }
            }
            line(format!(
                "  {passed} passed, {reduced} passed at a reduced size, {skipped} skipped, {failed} failed"
            ))?;
        }
        self.not_checked.iter().try_for_each(|reason| line(format!("not checked: {reason}")))?;
        match verbose {
            true => Ok(()),
            false => line("--verbose lists each case, and says what was reduced or skipped".into()),
        }
    }
}
