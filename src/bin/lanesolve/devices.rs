//! The `devices` subcommand: each device with its image, or the reason that it is refused.

use std::io::{self, Write};

use anyhow::Result;
use lanesolve::internals::CATALOGUE;
use lanesolve::runtime::{Error, Facts, Selection, Survey};
use serde::Serialize;

use crate::common::{Common, Outcome};
use crate::console::printable;

#[derive(Serialize)]
struct Report {
    devices: Vec<Device>,
    /// Why a driver shows no devices.
    unavailable: Vec<String>,
    /// The targets of this build.
    images: Vec<&'static str>,
}

/// It has either an image or a refusal.
#[derive(Serialize)]
struct Device {
    device: String,
    name: String,
    architecture: String,
    driver: Option<String>,
    memory_bytes: u64,
    image: Option<&'static str>,
    refused: Option<String>,
    passed_over: Vec<PassedOver>,
}

#[derive(Serialize)]
struct PassedOver {
    image: &'static str,
    reason: String,
}

pub(crate) fn run(common: &Common) -> Result<Outcome> {
    if let Some(selector) = &common.device {
        // So a script can ask whether a device is usable.
        lanesolve::open(selector)?;
    }
    let survey = Survey::new(CATALOGUE)?;
    let report = Report {
        devices: survey
            .devices
            .iter()
            .map(|(facts, verdict)| Device::new(facts, verdict))
            .collect(),
        unavailable: survey.unavailable.iter().map(ToString::to_string).collect(),
        images: CATALOGUE.images.iter().map(|image| image.target.name).collect(),
    };
    common
        .console
        .result(&report, |out| report.print(out, &survey.unavailable, common.console.verbose))?;
    Ok(Outcome::Success)
}

impl Device {
    fn new(facts: &Facts, selection: &Selection) -> Self {
        let passed_over = selection.passed_over.iter();
        Self {
            device: facts.id.to_string(),
            name: facts.name.clone(),
            architecture: facts.architecture.to_string(),
            driver: facts.driver_version(),
            memory_bytes: facts.memory_bytes,
            image: selection.image.as_ref().ok().map(|image| image.target.name),
            refused: selection.image.as_ref().err().map(ToString::to_string),
            passed_over: passed_over
                .map(|other| PassedOver { image: other.target.name, reason: other.reason() })
                .collect(),
        }
    }
}

impl Report {
    fn print(&self, out: &mut dyn Write, unavailable: &[Error], verbose: bool) -> io::Result<()> {
        let mut row = |head: &str, text: String| writeln!(out, "{head:8}{}", printable(text));
        for device in &self.devices {
            let Device { name, architecture, .. } = device;
            let gib = device.memory_bytes as f64 / f64::from(1 << 30);
            let driver =
                device.driver.as_ref().map_or(String::new(), |it| format!(", driver {it}"));
            row(&device.device, format!("{name} ({architecture}, {gib:.1} GiB{driver})"))?;
            if let Some(image) = device.image {
                row("", format!("image {image}"))?;
            }
            if let Some(reason) = &device.refused {
                row("", format!("refused: {reason}"))?;
            }
            for PassedOver { image, reason } in device.passed_over.iter().filter(|_| verbose) {
                row("", format!("not {image}: {reason}"))?;
            }
        }
        for error in unavailable {
            let head = match error {
                Error::NoDriver { .. } | Error::NoDevice { .. } | Error::OffloadDisabled { .. } => {
                    "absent"
                }
                _ => "broken",
            };
            row(head, error.to_string())?;
        }
        row("built", self.images.join(", "))
    }
}
