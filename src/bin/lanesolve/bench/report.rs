//! The figures of `bench`, as JSON, CSV and a table, beside the targets that are set for an H100.

use std::io::{self, Write};

use lanesolve::internals::ops::{Dims, Op, Scalar};
use serde::Serialize;

use super::measure::{Measurement, Plan, Timed};
use super::work::Task;
use crate::console::printable;
use crate::timing::Setting;

/// `rank` is `chosen` for the kernel that a solver takes, and otherwise `other` or `peer`.
pub(super) const CSV_HEADER: &str = "op,type,n,systems,rank,kernel,systems_per_second,\
    bytes_per_second,share_of_copy,times_cublas,first_use_seconds,target_share,target_times,m";

#[derive(Serialize)]
pub(super) struct Report {
    #[serde(flatten)]
    setting: Setting,
    /// Its version, or else why it is absent.
    cublas: Option<String>,
    cublas_absent: Option<String>,
    rounds: usize,
    column_major: bool,
    ties: bool,
    host_memory: bool,
    results: Vec<Row>,
}

#[derive(Serialize)]
pub(super) struct Row {
    op: &'static str,
    r#type: &'static str,
    m: usize,
    n: usize,
    systems: usize,
    copy_bytes_per_second: f64,
    /// The one that a solver takes comes first.
    kernels: Vec<Kernel>,
    cublas: Option<Figures>,
    h100_target: Target,
}

#[derive(Serialize)]
struct Kernel {
    name: &'static str,
    #[serde(flatten)]
    figures: Figures,
    times_cublas: Option<f64>,
}

#[derive(Serialize)]
struct Figures {
    systems_per_second: f64,
    bytes_per_second: f64,
    share_of_copy: f64,
    first_use_seconds: f64,
    /// Of a solve only.
    backward_error: Option<f64>,
}

#[derive(Default, Serialize)]
struct Target {
    share_of_copy: Option<f64>,
    times_cublas: Option<f64>,
}

impl Target {
    /// For a solve with one right-hand side.
    fn of(scalar: Scalar, n: usize) -> Self {
        let (share_of_copy, times_cublas) = match (scalar, n) {
            (Scalar::F32, 3) => (Some(0.9), None),
            (Scalar::F32 | Scalar::C32 | Scalar::C64, _) => (None, None),
            (_, ..=8) => (Some(0.9), Some(6.0)),
            (_, 16) => (Some(0.7), Some(6.0)),
            (_, 32) => (Some(0.45), Some(6.0)),
            (_, 64) => (Some(0.25), Some(2.0)),
            (_, ..32) => (None, Some(6.0)),
            _ => (None, Some(1.0)),
        };
        Self { share_of_copy, times_cublas }
    }
}

impl Report {
    pub(super) fn new(plan: &Plan, cublas: Result<String, &anyhow::Error>) -> Self {
        Self {
            setting: plan.rig.setting.clone(),
            cublas_absent: cublas.as_ref().err().map(|error| format!("{error:#}")),
            cublas: cublas.ok(),
            rounds: plan.rounds,
            column_major: plan.column_major,
            ties: plan.ties,
            host_memory: plan.memory.device().is_host(),
            results: Vec::new(),
        }
    }

    pub(super) fn add(&mut self, measurement: &Measurement) -> &Row {
        let Measurement { task, copy_bandwidth, cublas, .. } = *measurement;
        let Task { op, scalar, dims: Dims { m, n, .. }, systems } = task;
        let figures = |Timed { seconds, first_use_seconds, backward_error, .. }| {
            let systems_per_second = systems as f64 / seconds;
            let bytes_per_second = systems_per_second * task.system_bytes() as f64;
            Figures {
                systems_per_second,
                bytes_per_second,
                share_of_copy: bytes_per_second / copy_bandwidth,
                first_use_seconds,
                backward_error,
            }
        };
        let kernel = |&timed: &Timed| Kernel {
            name: timed.name,
            figures: figures(timed),
            times_cublas: cublas.map(|cublas| cublas.seconds / timed.seconds),
        };
        let has_target = op == Op::SolveOne && !self.host_memory && !self.ties;
        self.results.push_mut(Row {
            op: op.name(),
            r#type: scalar.name(),
            m,
            n,
            systems,
            copy_bytes_per_second: copy_bandwidth,
            kernels: measurement.kernels.iter().map(kernel).collect(),
            cublas: cublas.map(figures),
            h100_target: if has_target { Target::of(scalar, n) } else { Target::default() },
        })
    }

    pub(super) fn print(&self, out: &mut dyn Write, verbose: bool) -> io::Result<()> {
        writeln!(out, "{}", self.setting)?;
        let absent = self.cublas_absent.iter().map(|reason| format!("absent: {reason}"));
        let cublas: String = self.cublas.iter().cloned().chain(absent).collect();
        writeln!(out, "{:16}{}\n", "cuBLAS", printable(cublas))?;
        let target = if self.host_memory { "" } else { "(H100)" };
        writeln!(
            out,
            "type     n  systems/s     GB/s  copy GB/s  of copy {target:6}  x cuBLAS {target:6}    error  kernel"
        )?;
        let mut op = Op::SolveOne.name();
        for row in &self.results {
            if std::mem::replace(&mut op, row.op) != row.op {
                writeln!(out, "{op}")?;
            }
            row.print(out, verbose)?;
        }
        writeln!(out, "\nGB/s counts each operand once; error is the worst backward error.")?;
        if !self.host_memory {
            writeln!(out, "In brackets: the least that an H100 should reach.")?;
        }
        if self.setting.simulated {
            writeln!(out, "The device is simulated, so these times mean nothing.")?;
        }
        Ok(())
    }
}

impl Row {
    /// One line for each contestant, in the columns of [`CSV_HEADER`].
    pub(super) fn print_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let Self { op, r#type: scalar, m, n, systems, h100_target: target, .. } = self;
        let ranks = ["chosen"].into_iter().chain(std::iter::repeat("other"));
        let kernels = self.kernels.iter().zip(ranks);
        let kernels = kernels.map(|(it, rank)| (rank, it.name, &it.figures, it.times_cublas));
        let peers = self.cublas.iter().map(|figures| ("peer", "cuBLAS", figures, None));
        for (rank, name, it, times_cublas) in kernels.chain(peers) {
            let rates = [it.systems_per_second, it.bytes_per_second, it.share_of_copy].map(Some);
            let first_use = Some(it.first_use_seconds);
            let rest = [times_cublas, first_use, target.share_of_copy, target.times_cublas];
            let cell = |it: &Option<f64>| it.map_or(",".into(), |it| format!(",{it:.4e}"));
            let cells: String = rates.iter().chain(&rest).map(cell).collect();
            writeln!(out, "{op},{scalar},{n},{systems},{rank},{name}{cells},{m}")?;
        }
        Ok(())
    }

    fn print(&self, out: &mut dyn Write, verbose: bool) -> io::Result<()> {
        let Self { r#type: scalar, m, n, .. } = self;
        let size = if m == n { n.to_string() } else { format!("{m}x{n}") };
        let copy = self.copy_bytes_per_second / 1e9;
        let mut line = |figures: &Figures, times: Option<f64>, target: &Target, name: &str| {
            let Figures { systems_per_second: rate, backward_error: error, .. } = figures;
            let (gigabytes, share) = (figures.bytes_per_second / 1e9, figures.share_of_copy * 1e2);
            let times = times.map_or("-".to_owned(), |it| format!("{it:.2}"));
            let error = error.map_or("-".to_owned(), |it| format!("{it:.1e}"));
            let least_share = target.share_of_copy.map(|it| format!("({:.0}%)", it * 1e2));
            let least_times = target.times_cublas.map(|it| format!("({it})"));
            let [least_share, least_times] =
                [least_share, least_times].map(Option::unwrap_or_default);
            writeln!(
                out,
                "{scalar:3} {size:>6} {rate:10.3e} {gigabytes:8.1} {copy:10.1} {share:7.0}% \
                 {least_share:6} {times:>9} {least_times:6} {error:>8}  {name}"
            )
        };
        let none = Target::default();
        let own_rate = self.kernels.first().map_or(0.0, |own| own.figures.systems_per_second);
        for (place, Kernel { name, figures, times_cublas }) in self.kernels.iter().enumerate() {
            if place == 0 {
                line(figures, *times_cublas, &self.h100_target, name)?;
            } else {
                let speed = figures.systems_per_second / own_rate;
                line(figures, *times_cublas, &none, &format!("  {name}: {speed:.2} x the first"))?;
            }
        }
        match &self.cublas {
            Some(figures) if verbose => line(figures, None, &none, "  cuBLAS"),
            _ => Ok(()),
        }
    }
}
