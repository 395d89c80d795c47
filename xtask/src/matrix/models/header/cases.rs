//! The calls that a user's kernel makes of the C++ header, their input, and what they must give.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use lanesolve_abi::Fault;

use crate::matrix::models::batch::{Batch, encode};
use crate::matrix::models::program::{BAD_ORDER, Outcome, Program, UNSET};

/// A multiple of the groups in any block that has a supplied barrier.
const SYSTEMS: usize = 12;

/// One kernel of tests/embed/header/cases.hpp.
pub(super) struct Case {
    /// The size of a number.
    bytes: usize,
    n: usize,
    /// The right-hand sides.
    columns: usize,
    lanes: usize,
    /// The threads of a block on a GPU.
    threads: usize,
    /// Its `Call`, `Sizes` and `Join`.
    words: &'static str,
    /// For a misuse, what it must say.
    message: Option<&'static str>,
}

const fn case(bytes: usize, [n, columns, lanes, threads]: [usize; 4], words: &'static str) -> Case {
    Case { bytes, n, columns, lanes, threads, words, message: None }
}

/// It has one group, so that its message must come exactly once.
const fn misuse(words: &'static str, message: &'static str) -> Case {
    Case { message: Some(message), ..case(8, [2, 1, 2, 2], words) }
}

/// Every call, schedule and barrier.
pub(super) const SOLVING: &[Case] = &[
    case(8, [5, 1, 1, 5], "SOLVE FIXED ALONE"),
    case(4, [3, 2, 1, 5], "SOLVE_TRANSPOSED FIXED ALONE"),
    case(8, [3, 2, 1, 5], "SUBSTITUTE FIXED ALONE"),
    case(4, [11, 1, 1, 5], "SUBSTITUTE_TRANSPOSED FIXED ALONE"),
    case(8, [13, 3, 1, 5], "SOLVE RUN_TIME ALONE"),
    case(8, [5, 1, 5, 32], "SOLVE FIXED DEDUCED"),
    case(4, [6, 2, 4, 64], "SUBSTITUTE FIXED DEDUCED"),
    case(8, [10, 4, 3, 8], "SOLVE_TRANSPOSED RUN_TIME DEDUCED"),
    case(4, [3, 1, 2, 4], "SOLVE_TRANSPOSED FIXED SUPPLIED"),
    case(8, [7, 2, 5, 10], "SUBSTITUTE_TRANSPOSED RUN_TIME SUPPLIED"),
    case(4, [5, 1, 5, 16], "COLLECTIVES FIXED DEDUCED"),
];

/// The largest of each schedule, which are slow to compile.
pub(super) const LARGE: &[Case] = &[
    case(4, [8, 1, 1, 5], "SOLVE FIXED NONE"),
    case(8, [32, 1, 32, 32], "SOLVE FIXED DEDUCED"),
    case(8, [40, 1, 35, 70], "SOLVE RUN_TIME SUPPLIED"),
];

pub(super) const MISUSES: &[Case] = &[
    misuse("COLLECTIVES RUN_TIME NONE", Fault::UnsynchronisedGroup.message()),
    misuse("COLLECTIVES FIXED BAD_RANK", "a rank must be from 0 to lanes - 1"),
];
pub(super) const GPU_MISUSES: &[Case] = &[
    misuse("COLLECTIVES FIXED INCOMPLETE", Fault::IncompleteGroup.message()),
    misuse("COLLECTIVES FIXED PRIVATE", Fault::PrivateWorkspace.message()),
    misuse("COLLECTIVES FIXED PRIVATE_SUPPLIED", Fault::PrivateWorkspace.message()),
    misuse("SOLVE FIXED PRIVATE_OPERAND", "private operand"),
];
pub(super) const HOST_MISUSES: &[Case] =
    &[misuse("COLLECTIVES FIXED DIRTY", Fault::DirtyWorkspace.message())];

impl Case {
    pub(super) fn has(&self, word: &str) -> bool {
        self.words.contains(word)
    }

    fn name(&self) -> String {
        let Self { bytes, n, lanes, words, .. } = self;
        format!("{words} f{} n{n} by{lanes}", 8 * bytes).replace(' ', "_").to_lowercase()
    }

    /// The threads of a block. A CPU has few, so its team is one group.
    fn threads(&self, is_team: bool) -> usize {
        if is_team { self.lanes } else { self.threads }
    }

    /// Its line of cases.inc.
    pub(super) fn line(&self, is_team: bool) -> String {
        let (Self { n, columns, lanes, .. }, threads) = (self, self.threads(is_team));
        let (name, words) = (self.name(), self.words.replace(' ', ", "));
        let ty = if self.bytes == 4 { "float" } else { "double" };
        format!("CASE({name}, {ty}, {n}, {columns}, {lanes}, {threads}, {words})\n")
    }

    /// Runs the kernel, and compares it with what the command line at `lanesolve` gives.
    pub(super) fn check(&self, program: &Program, lanesolve: &Path) -> Result<()> {
        let (name, before) = (self.name(), self.records(UNSET));
        let threads = self.threads(program.model.is_team());
        let job = |systems: usize, n| [systems, n, systems.div_ceil(threads / self.lanes), threads];
        if let Some(message) = self.message {
            return program.expect_stop(&name, &before, job(1, self.n), message);
        }
        let run = |n| {
            let Outcome { succeeded, said, records } =
                program.launch(&name, &before, job(SYSTEMS, n))?;
            ensure!(succeeded, "{name} failed: {said}");
            Ok(records)
        };
        let (records, expected) = (run(self.n)?, self.expected(lanesolve).context(self.name())?);
        for (system, record) in records.chunks(records.len() / SYSTEMS).enumerate() {
            let is_equal = record[self.n * self.n * self.bytes..].starts_with(&expected[system]);
            ensure!(is_equal, "{name}, system {system}: not the library's bits");
        }
        if self.has("RUN_TIME") {
            ensure!(run(0)? == self.records(BAD_ORDER), "{name} did not refuse n = 0");
        }
        Ok(())
    }

    /// Entry (i, j) of a system, where the columns from n on are b.
    fn entry(&self, system: usize, i: usize, j: usize) -> f64 {
        let random = (((system * 41 + i) * 47 + j).pow(2) as f64).sin();
        let least = if self.bytes == 4 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
        // One large entry in each row and column of A.
        let dominant = if j == (i + 1) % self.n { 1.5 } else { random / 64.0 };
        match system {
            1 if j == 1 => 0.0,
            2 if (i, j) == (self.n - 1, 0) => f64::NAN,
            3 if (i, j) == (1, self.n + self.columns - 1) => f64::INFINITY,
            // Pivots tie, and zeros have both signs.
            4..=6 => (1.6 * random).round(),
            // Pivots, or their reciprocals, are subnormal.
            7 => dominant * least / 4.0,
            8 => dominant / least,
            // The solution overflows.
            9 => random * if j < self.n { least } else { 1.0 / least },
            _ => random,
        }
    }

    fn block(&self, system: usize, first: usize, width: usize) -> impl Iterator<Item = f64> {
        (0..self.n * width).map(move |e| self.entry(system, e / width, first + e % width))
    }

    fn a(&self, system: usize) -> impl Iterator<Item = f64> {
        self.block(system, 0, self.n)
    }

    fn b(&self, system: usize) -> impl Iterator<Item = f64> {
        self.block(system, self.n, self.columns)
    }

    /// The records of cases.hpp, with this in place of the statuses.
    fn records(&self, status: f64) -> Vec<u8> {
        let record = |s| self.a(s).chain(self.b(s)).chain([status]).chain(vec![0.0; self.n]);
        encode(self.bytes, (0..SYSTEMS).flat_map(record))
    }

    /// Each record's b and status after the call.
    fn expected(&self, lanesolve: &Path) -> Result<Vec<Vec<u8>>> {
        if self.has("COLLECTIVES") {
            return Ok((0..SYSTEMS).map(|s| encode(self.bytes, self.collectives(s))).collect());
        }
        let a = (0..SYSTEMS).flat_map(|s| self.a(s)).collect();
        let b = (0..SYSTEMS).flat_map(|s| self.b(s)).collect();
        let is_transposed = self.has("TRANSPOSED");
        let solved =
            Batch { bytes: self.bytes, n: self.n, a, b, is_transposed }.solve(lanesolve)?;
        let statuses = [0, 1, 2, 3, 7, 8, 9].map(|system| solved[system].1);
        ensure!(statuses == [0, 2, -1, -1, 0, 0, -1], "lanesolve gave the statuses {statuses:?}");
        let both = |(x, status): (Vec<u8>, i32)| [x, encode(self.bytes, [status.into()])].concat();
        Ok(solved.into_iter().map(both).collect())
    }

    /// What five lanes make of the first row in f32: its sum and its second entry replace the first
    /// two of b, and the place of its largest entry is the status.
    fn collectives(&self, system: usize) -> impl Iterator<Item = f64> {
        let x: Vec<_> = self.a(system).take(self.lanes).map(|it| it as f32).collect();
        let largest = (0..x.len()).fold(0, |best, t| if x[t] > x[best] { t } else { best });
        let results = [((x[0] + x[1]) + (x[2] + x[3])) + x[4], x[1]].map(f64::from);
        results.into_iter().chain(self.b(system).skip(2)).chain([largest as f64])
    }
}
