//! What `demo` and `bench` share: a device with data on it, its clock, and the check of a result.

use std::fmt;

use anyhow::{Context, Result, ensure};
use lanesolve::internals::{CATALOGUE, ops::Scalar};
use lanesolve::runtime::{Choice, Element};
use lanesolve::{Buffer, Device, Stream, Summary};
use lanesolve_formats::counted;
use serde::Serialize;

use crate::common::Common;
use crate::console::printable;
use crate::numbers::epsilon;

/// The largest backward error that is accepted, in machine epsilons, as in LAPACK's tests.
const MOST_ERROR: f64 = 30.0;

/// An open device, and the one stream that all timed work goes to.
pub(crate) struct Rig {
    pub(crate) stream: Stream,
    pub(crate) setting: Setting,
}

/// Inputs and outputs on the device.
pub(crate) struct Batch<T> {
    pub(crate) a: Buffer<T>,
    pub(crate) b: Buffer<T>,
    pub(crate) x: Buffer<T>,
    pub(crate) status: Buffer<i32>,
}

/// Where a measurement was made.
#[derive(Clone, Serialize)]
pub(crate) struct Setting {
    device: String,
    name: String,
    architecture: String,
    driver: Option<String>,
    image: &'static str,
    /// On the host only.
    threads: Option<usize>,
    /// Whether the device is the project's simulator, which computes but does not keep time.
    pub(crate) simulated: bool,
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { device, name, architecture, image, .. } = self;
        let threads = self.threads.map_or(String::new(), |it| format!(", threads: {it}"));
        writeln!(f, "{:16}{device} ({}, {architecture}{threads})", "device", printable(name))?;
        write!(f, "{:16}{image}", "image")
    }
}

impl Rig {
    /// Under `auto` it takes the first usable GPU, however small the work.
    pub(crate) fn open(common: &Common) -> Result<Self> {
        let Choice { device, warnings, .. } = Choice::new(common.device.as_deref(), CATALOGUE)?;
        common.warn_of_passed_over(&warnings);
        let this = Self::on(&device)?;
        if this.setting.simulated {
            common.console.warn("the device is simulated: results count, but times mean nothing");
        }
        Ok(this)
    }

    pub(crate) fn host() -> Result<Self> {
        Self::on(&Device::host())
    }

    fn on(device: &Device) -> Result<Self> {
        let facts = device.facts();
        let setting = Setting {
            device: facts.id.to_string(),
            name: facts.name.clone(),
            architecture: facts.architecture.to_string(),
            driver: facts.driver_version(),
            image: device.image(CATALOGUE)?.target.name,
            threads: device.is_host().then(rayon::current_num_threads),
            simulated: facts.name.starts_with("Simulated "),
        };
        Ok(Self { stream: device.stream()?, setting })
    }

    pub(crate) fn device(&self) -> &Device {
        self.stream.device()
    }

    /// Uploads `systems` matrices and right-hand sides, and makes room for their results.
    pub(crate) fn batch<T: Element>(&self, a: &[T], b: &[T], systems: usize) -> Result<Batch<T>> {
        let (x, status) = (self.device().buffer(b.len())?, self.device().buffer(systems)?);
        Ok(Batch { a: self.upload(a)?, b: self.upload(b)?, x, status })
    }

    pub(crate) fn upload<T: Element>(&self, values: &[T]) -> Result<Buffer<T>> {
        let mut buffer = self.device().buffer(values.len())?;
        self.stream.upload(values, &mut buffer)?;
        Ok(buffer)
    }

    /// The device's seconds between events before and after what `enqueue` puts on the stream.
    pub(crate) fn time(&self, enqueue: impl FnOnce() -> Result<()>) -> Result<f64> {
        let (mut start, mut end) = (self.device().event()?, self.device().event()?);
        self.stream.record(&mut start)?;
        enqueue()?;
        self.stream.record(&mut end)?;
        Ok(end.elapsed_since(&start)?.as_secs_f64())
    }
}

/// The median of at least one value.
pub(crate) fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The worst backward error of a verified batch, all of which must have been solved accurately.
pub(crate) fn accepted(scalar: Scalar, summary: Summary) -> Result<f64> {
    ensure!(summary.failed == 0, "{} failed", counted(summary.failed, "system"));
    let error = summary.backward_error.context("no system was solved")?;
    let limit = MOST_ERROR * epsilon(scalar);
    ensure!(error <= limit, "the backward error is {error:.2e}, but must be at most {limit:.2e}");
    Ok(error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_right_solution_is_accepted() {
        let solver = lanesolve::Solver::with_device(2, &Device::host()).unwrap();
        let verdict = |x: [f64; 2], status| {
            let summary = solver.verify(&[2.0, 1.0, 0.0, 3.0], &[4.0, 6.0], &x, &[status]);
            accepted(Scalar::F64, summary.unwrap()).map_err(|error| error.to_string())
        };
        assert_eq!(verdict([1.0, 2.0], 0), Ok(0.0));
        assert_eq!(verdict([1.0, 2.0], 2).unwrap_err(), "1 system failed");
        for x in [[1.0, 2.0 + 1e-12], [0.0; 2], [f64::NAN; 2]] {
            assert!(verdict(x, 0).unwrap_err().contains("backward error"), "{x:?}");
        }
    }
}
