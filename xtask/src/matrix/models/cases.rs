//! The calls that a user's kernel makes, their input, and what they must give.

use std::path::Path;

use anyhow::{Result, ensure};
use lanesolve_llvm::Fault;

use super::batch::{Batch, encode};

/// The orders that the cases want functions of their own for.
pub(super) const SIZES: &str = "3,9";
/// A multiple of the groups in any block that has a supplied barrier.
const SYSTEMS: usize = 8;

/// One kernel of tests/embed/device/cases.h, whose macros `call` and `join` name.
pub(super) struct Case {
    /// The size of a number.
    bytes: usize,
    pub(super) n: usize,
    lanes: usize,
    /// The threads of a block on a GPU.
    threads: usize,
    call: &'static str,
    join: &'static str,
}

const fn case(
    bytes: usize,
    [n, lanes, threads]: [usize; 3],
    call: &'static str,
    join: &'static str,
) -> Case {
    Case { bytes, n, lanes, threads, call, join }
}

/// A row in each lane's registers, with three groups and five idle lanes to a block.
pub(super) const IN_REGISTERS: Case = case(8, [9, 9, 32], "GROUP_FIXED", "DEDUCED");
pub(super) const ANY_ORDER: Case = case(4, [7, 3, 8], "GROUP_ANY", "DEDUCED");

pub(super) const SOLVING: &[Case] = &[
    case(8, [3, 1, 5], "THREAD_FIXED", "ALONE"),
    case(4, [9, 1, 5], "THREAD_FIXED", "ALONE"),
    case(8, [5, 1, 5], "THREAD_ANY", "ALONE"),
    IN_REGISTERS,
    case(4, [3, 3, 64], "GROUP_FIXED", "DEDUCED"),
    case(8, [9, 2, 4], "GROUP_FIXED", "DEDUCED"),
    ANY_ORDER,
    case(4, [9, 5, 10], "GROUP_FIXED", "SUPPLIED"),
    case(8, [4, 35, 70], "GROUP_ANY", "SUPPLIED"),
];

/// Each has one group, so that its message must come exactly once.
pub(super) const GPU_MISUSES: &[(Case, Fault)] = &[
    (case(8, [3, 3, 3], "GROUP_ANY", "INCOMPLETE"), Fault::IncompleteGroup),
    (case(8, [3, 3, 3], "GROUP_ANY", "PRIVATE"), Fault::PrivateWorkspace),
    (case(8, [3, 3, 3], "GROUP_ANY", "PRIVATE_SUPPLIED"), Fault::PrivateWorkspace),
];
pub(super) const HOST_MISUSES: &[(Case, Fault)] =
    &[(case(8, [3, 3, 3], "GROUP_ANY", "DIRTY"), Fault::DirtyWorkspace)];

impl Case {
    pub(super) fn name(&self) -> String {
        let Self { bytes, n, lanes, call, join, .. } = self;
        format!("{call}_{join}_f{}_n{n}_by{lanes}", 8 * bytes).to_lowercase()
    }

    /// The threads of a block. A CPU has few, so its team is one group.
    fn threads(&self, is_team: bool) -> usize {
        if is_team { self.lanes } else { self.threads }
    }

    /// Its line of cases.inc.
    pub(super) fn line(&self, is_team: bool) -> String {
        let (Self { n, lanes, call, join, .. }, threads) = (self, self.threads(is_team));
        let ty = if self.bytes == 4 { "float, f32" } else { "double, f64" };
        format!("CASE({}, {ty}, {n}, {lanes}, {threads}, {call}, {join})\n", self.name())
    }

    /// The arguments of job.h that follow the file, for the first `systems` or all, of order `n`.
    pub(super) fn job(&self, systems: Option<usize>, n: usize, is_team: bool) -> [usize; 4] {
        let (systems, threads) = (systems.unwrap_or(SYSTEMS), self.threads(is_team));
        [systems, n, systems.div_ceil(threads / self.lanes), threads]
    }

    /// Entry (i, j) of a system; column n is b. Three systems fail, each in its own way.
    fn entry(&self, system: usize, i: usize, j: usize) -> f64 {
        match (system, i, j) {
            (1, _, 1) => 0.0,
            (2, 2, 0) => f64::NAN,
            (3, 1, _) if j == self.n => f64::INFINITY,
            _ => (((system * 31 + i) * 37 + j).pow(2) as f64).sin(),
        }
    }

    fn by_rows(&self, system: usize) -> impl Iterator<Item = f64> {
        (0..self.n * self.n).map(move |e| self.entry(system, e / self.n, e % self.n))
    }

    fn b(&self, system: usize) -> impl Iterator<Item = f64> {
        (0..self.n).map(move |i| self.entry(system, i, self.n))
    }

    /// The records of cases.h, with this in place of the statuses.
    pub(super) fn records(&self, status: f64) -> Vec<u8> {
        let n = self.n;
        encode(
            self.bytes,
            (0..SYSTEMS).flat_map(|s| {
                let by_columns = (0..n * n).map(move |e| self.entry(s, e % n, e / n));
                let (spaced_b, pivots) = (self.b(s).flat_map(|b| [b, 0.0]), vec![0.0; n]);
                self.by_rows(s)
                    .chain(self.b(s))
                    .chain(by_columns)
                    .chain(spaced_b)
                    .chain([status; 2])
                    .chain(pivots)
            }),
        )
    }

    /// Each system's solution and then its status, as `lanesolve solve` gives them.
    pub(super) fn expected(&self, lanesolve: &Path) -> Result<Vec<Vec<u8>>> {
        let a = (0..SYSTEMS).flat_map(|s| self.by_rows(s)).collect();
        let b = (0..SYSTEMS).flat_map(|s| self.b(s)).collect();
        let batch = Batch { bytes: self.bytes, n: self.n, a, b, is_transposed: false };
        let (solutions, statuses): (Vec<_>, Vec<_>) = batch.solve(lanesolve)?.into_iter().unzip();
        ensure!(statuses == [0, 2, -1, -1, 0, 0, 0, 0], "lanesolve gave the statuses {statuses:?}");
        let both = |(x, status): (Vec<u8>, i32)| [x, encode(self.bytes, [status.into()])].concat();
        Ok(solutions.into_iter().zip(statuses).map(both).collect())
    }

    /// Compares both results in each of the `records` with the library's.
    pub(super) fn check(&self, records: &[u8], expected: &[Vec<u8>]) -> Result<()> {
        let n = self.n;
        for (system, record) in records.chunks(records.len() / SYSTEMS).enumerate() {
            let numbers: Vec<_> = record.chunks(self.bytes).collect();
            let (b, spaced_b, status) = (n * n, 2 * n * n + n, 2 * n * n + 3 * n);
            for (what, first, stride, status) in
                [("solve", b, 1, status), ("factor and substitute", spaced_b, 2, status + 1)]
            {
                let found: Vec<_> =
                    (0..n).map(|i| numbers[first + i * stride]).chain([numbers[status]]).collect();
                ensure!(
                    found.concat() == expected[system],
                    "{what} of system {system}: not the library's bits"
                );
            }
        }
        Ok(())
    }
}
