//! The results, and their forms as Markdown and JSON. Tables are printed as they arrive.

use std::fmt;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;

use crate::contest::Score;

#[derive(Serialize)]
pub struct Report {
    setting: Vec<(&'static str, String)>,
    tables: Vec<Table>,
}

/// Its rows have the same columns.
#[derive(Serialize)]
pub struct Table {
    pub id: &'static str,
    title: String,
    pub r#type: &'static str,
    pub rows: Vec<Row>,
}

#[derive(Serialize)]
pub struct Row {
    pub n: usize,
    pub times: Vec<Time>,
    pub checks: Vec<Check>,
}

#[derive(Serialize)]
pub struct Time {
    pub name: &'static str,
    /// The median, for one system.
    pub nanoseconds: f64,
    pub backward_error_eps: Option<f64>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Bound {
    AtLeast(f64),
    AtMost(f64),
}

/// A figure beside its target.
#[derive(Serialize)]
pub struct Check {
    name: &'static str,
    value: f64,
    target: Bound,
    verdict: Verdict,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Met,
    /// Out of reach of the figure, but our time is only this many memory passes.
    NearMemory(f64),
    Missed,
}

impl Row {
    pub fn new(n: usize, scores: &[Score], checks: Vec<Check>) -> Self {
        let time = |score: &Score| Time {
            name: score.name,
            nanoseconds: score.nanoseconds(),
            backward_error_eps: score.error,
        };
        Self { n, times: scores.iter().map(time).collect(), checks }
    }
}

impl Check {
    pub fn new(name: &'static str, value: f64, target: Bound) -> Self {
        let met = match target {
            Bound::AtLeast(least) => value >= least,
            Bound::AtMost(most) => value <= most,
        };
        Self { name, value, target, verdict: if met { Verdict::Met } else { Verdict::Missed } }
    }

    /// Also counts it as met if our time, in memory passes, is at most `most`.
    pub fn or_near_memory(mut self, passes: f64, most: f64) -> Self {
        if self.verdict == Verdict::Missed && passes <= most {
            self.verdict = Verdict::NearMemory(passes);
        }
        self
    }

    fn cells(&self) -> [String; 2] {
        let target = match self.target {
            Bound::AtLeast(least) => format!("≥ {least}"),
            Bound::AtMost(most) => format!("≤ {most}"),
        };
        let verdict = match self.verdict {
            Verdict::Met => "met".to_owned(),
            Verdict::NearMemory(passes) => format!("met at {passes:.2} memory passes"),
            Verdict::Missed => "**missed**".to_owned(),
        };
        [figure(self.value), format!("{target}: {verdict}")]
    }
}

/// About three significant digits, and never an exponent.
fn figure(value: f64) -> String {
    let decimals = [100.0, 10.0].iter().filter(|&&limit| value != 0.0 && value < limit).count();
    format!("{value:.decimals$}")
}

impl Table {
    pub fn new(id: &'static str, title: &str, scalar: &'static str, rows: Vec<Row>) -> Self {
        Self { id, title: title.to_owned(), r#type: scalar, rows }
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(first) = self.rows.first() else { return Ok(()) };
        let mut head = vec!["n".to_owned()];
        head.extend(first.times.iter().map(|time| time.name.to_owned()));
        head.extend(first.checks.iter().flat_map(|check| [check.name, "Target"]).map(String::from));
        let mut lines = vec![head];
        for Row { n, times, checks } in &self.rows {
            let times = times.iter().map(|time| figure(time.nanoseconds));
            let cells = times.chain(checks.iter().flat_map(Check::cells));
            lines.push([n.to_string()].into_iter().chain(cells).collect());
        }
        let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max();
        let widths = Vec::from_iter((0..lines[0].len()).map(|it| width(it).unwrap_or(0).max(3)));
        lines.insert(1, widths.iter().map(|width| "-".repeat(width - 1) + ":").collect());

        let unit = if first.times.is_empty() { "" } else { " (ns per system)" };
        writeln!(f, "### {}, {}{unit}\n", self.title, self.r#type)?;
        for line in lines {
            line.iter()
                .zip(&widths)
                .try_for_each(|(cell, width)| write!(f, "| {cell:>width$} "))?;
            writeln!(f, "|")?;
        }
        writeln!(f)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.setting.iter().try_for_each(|(name, value)| writeln!(f, "- {name}: {value}"))?;
        writeln!(f)?;
        self.tables.iter().try_for_each(|table| table.fmt(f))
    }
}

impl Report {
    pub fn new(setting: Vec<(&'static str, String)>) -> Self {
        let report = Self { setting, tables: Vec::new() };
        print!("{report}");
        report
    }

    /// Adds a line of the setting that was not known at the start.
    pub fn note(&mut self, name: &'static str, value: String) {
        println!("- {name}: {value}\n");
        self.setting.push((name, value));
    }

    pub fn add(&mut self, tables: impl IntoIterator<Item = Table>) {
        let tables = tables.into_iter().filter(|table| !table.rows.is_empty());
        self.tables.extend(tables.inspect(|table| print!("{table}")));
    }

    /// How many targets were met, and how many there are.
    pub fn score(&self) -> (usize, usize) {
        let checks = self.tables.iter().flat_map(|table| &table.rows).flat_map(|row| &row.checks);
        (checks.clone().filter(|check| check.verdict != Verdict::Missed).count(), checks.count())
    }

    /// `draw` turns the tables of the solve into SVG.
    pub fn write(&self, folder: &Path, draw: impl Fn(&[&Table]) -> String) -> Result<()> {
        let solves = Vec::from_iter(self.tables.iter().filter(|table| table.id == "solve"));
        let plot = (!solves.is_empty()).then(|| ("bench.svg", draw(&solves)));
        let files =
            [("bench.json", serde_json::to_string_pretty(self)?), ("bench.md", self.to_string())];
        for (name, text) in files.into_iter().chain(plot) {
            let path = folder.join(name);
            fs::write(&path, text).with_context(|| format!("cannot write {path:?}"))?;
        }
        Ok(())
    }
}
