//! The `check` subcommand: one conformance suite for every backend. It needs only this binary.
//!
//! A [`batch`] is drawn or written out, a [`call`] passes it to a device in some [`arrangement`],
//! and the [`subject`] compares the answer with the CPU's, which the [`oracle`] judges. A case that
//! does less than its name says, or nothing, says so.

mod arrangement;
mod batch;
mod call;
mod cases;
mod matrices;
mod number;
mod oracle;
mod subject;
#[cfg(test)]
mod tests;

use std::io::{self, Write};

use anyhow::{Result, ensure};
use lanesolve::Device;
use lanesolve::internals::CATALOGUE;
use lanesolve::runtime::abi::internals::Arch;
use lanesolve::runtime::{Backend, Choice, Survey};
use serde::Serialize;

use self::cases::Verdict;
use self::subject::Subject;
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
    for device in devices(common.device.as_deref())? {
        match device {
            Ok(device) => subjects.push(Subject::new(device, args.full)?),
            Err(reason) => report.not_checked.push(reason),
        }
    }
    let mut plans: Vec<_> = subjects.iter().map(cases::all).collect();
    for path in &args.only {
        let exists = plans.iter().flatten().any(|case| case.is_under(path));
        ensure!(exists, "no case or group is named {path:?}; --verbose lists the cases");
    }
    for (subject, plan) in subjects.iter().zip(&mut plans) {
        plan.retain(|case| args.only.is_empty() || args.only.iter().any(|it| case.is_under(it)));
        let bar = common.console.progress(plan.len(), "cases");
        let run = |case: &cases::Case| Case { name: case.name.clone(), verdict: case.run(subject) };
        let facts = subject.device.facts();
        report.devices.push(Checked {
            device: facts.id.to_string(),
            name: facts.name.clone(),
            architecture: facts.architecture.to_string(),
            image: subject.image.target.name,
            simulated: subject.simulated,
            cases: bar.wrap_iter(plan.iter()).map(run).collect(),
        });
    }
    common.console.result(&report, |out| report.print(out, common.console.verbose))?;
    let mut cases = report.devices.iter().flat_map(|device| &device.cases);
    let has_failed = cases.any(|case| matches!(case.verdict, Verdict::Failed(_)));
    Ok(if has_failed { Outcome::SomeFailed } else { Outcome::Success })
}

/// The devices that a selector stands for, or why one cannot be checked. `host` is the CPU under
/// each of its images, and `auto` is that and every GPU.
fn devices(selector: Option<&str>) -> Result<Vec<Result<Device, String>>> {
    let open = |selector: String| lanesolve::open(&selector).map_err(|error| error.to_string());
    let targets = CATALOGUE.images.iter().map(|image| image.target);
    let cpu = targets.filter(|target| matches!(target.arch, Arch::Cpu { .. }));
    let hosts = cpu.map(|target| open(format!("host:{}", target.name)));
    if selector == Some("host") {
        return Ok(hosts.collect());
    }
    if !Choice::allows_host(selector)? {
        return Ok(vec![Ok(Choice::new(selector, CATALOGUE)?.device)]);
    }
    let survey = Survey::new(CATALOGUE)?;
    let ids = survey.devices.iter().map(|(facts, _)| facts.id);
    let gpus = ids.filter(|id| id.backend != Backend::Host).map(|id| open(id.to_string()));
    let absent = survey.unavailable.iter().map(|reason| Err(reason.to_string()));
    Ok(hosts.chain(gpus).chain(absent).collect())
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
