//! Races this build against an earlier one, on the work of every section of the benchmark.
//!
//! Both are shared libraries in this process. They take turns on batches of the same size, from the
//! same memory, and every turn's results are checked.

use std::path::Path;

use anyhow::{Result, bail};

use crate::Real;
use crate::abi::Operation;
use crate::contest::{self, Score};
use crate::contestant::Contestant;
use crate::loaded::{Calls, Loaded};
use crate::memory::{Memory, Storage};
use crate::options::{Options, Section};
use crate::orders::{OPERATION_ORDERS, SOLVE_ORDERS};
use crate::report::Bound::AtMost;
use crate::report::{Check, Row, Table};
use crate::sections::{self, BATCHES, LARGE_ORDERS, LEVEL, OPERATIONS, THREAD_ORDERS};
use crate::whole_calls::{SINGLE_BYTES, SINGLE_CALLS};

/// Among hundreds of figures, noise alone puts a few near their limit. So a ratio above this gets
/// more rounds, and then all of its rounds count.
const DOUBTFUL: f64 = 1.03;

/// How many times the usual number of rounds is added then.
const MORE_ROUNDS: usize = 4;

/// The names of the builds, and of their files.
const BUILDS: [&str; 2] = ["current", "earlier"];

/// What one table measures.
#[derive(Clone, Copy)]
struct Work {
    operation: Operation,
    storage: Storage,
    calls: Calls,
    threads: usize,
    /// The size of a batch, if that is not to be chosen from the speed.
    systems: Option<usize>,
}

const SOLVE: Work = Work {
    operation: Operation::Solve,
    storage: Storage::RowMajor,
    calls: Calls::OneBatch,
    threads: 1,
    systems: None,
};

pub struct Race<'a, T> {
    options: &'a Options,
    /// Where `cargo xtask bench` has put the two libraries.
    folder: &'a Path,
    memory: Memory<T>,
}

impl<'a, T: Real> Race<'a, T> {
    pub fn new(options: &'a Options, folder: &'a Path) -> Self {
        Self { options, folder, memory: Memory::new(usize::from(options.pool) << 20) }
    }

    pub fn run(mut self, section: Section) -> Result<Vec<Table>> {
        match section {
            Section::Solve => Ok(vec![self.table("race-solve", "Solve", SOLVE, SOLVE_ORDERS)?]),
            Section::Cliffs => {
                let orders = (1..=64).filter(|n| !SOLVE_ORDERS.contains(n));
                Ok(vec![self.table("race-cliffs", "Solve, at the other orders", SOLVE, orders)?])
            }
            Section::Large => {
                Ok(vec![self.table("race-large", "Large orders", SOLVE, LARGE_ORDERS)?])
            }
            Section::Operations => {
                let table = |(_, title, operation)| {
                    self.table(
                        "race-operation",
                        title,
                        Work { operation, ..SOLVE },
                        OPERATION_ORDERS,
                    )
                };
                OPERATIONS.into_iter().map(table).collect()
            }
            Section::Layouts => {
                let table = |(title, storage)| {
                    let work = Work { storage, ..SOLVE };
                    self.table("race-layout", title, work, sections::layout_orders())
                };
                [
                    ("Column-major", Storage::ColumnMajor),
                    ("Struct of arrays", Storage::StructOfArrays),
                ]
                .into_iter()
                .map(table)
                .collect()
            }
            Section::Threads => {
                let work = Work { threads: 2, ..SOLVE };
                Ok(vec![self.table("race-threads", "Two threads", work, THREAD_ORDERS)?])
            }
            Section::Single => self.single(),
            Section::Flat => {
                let table = |(title, systems)| {
                    self.table("race-flat", title, Work { systems: Some(systems), ..SOLVE }, [3])
                };
                BATCHES.into_iter().map(table).collect()
            }
            // An earlier build may lack the options, so this build races itself.
            Section::Options => sections::options_tables(self.options, &mut self.memory),
            Section::Files => bail!("the section `files` cannot race another build"),
        }
    }

    fn single(&mut self) -> Result<Vec<Table>> {
        self.memory = Memory::new(SINGLE_BYTES);
        let work = |calls| Work { calls, systems: Some(SINGLE_CALLS), ..SOLVE };
        let title = "One system in a call from C";
        let mut tables = vec![self.table("race-single", title, work(Calls::SingleFromC), [3])?];
        if self.open(1)?.iter().all(Loaded::has_rust_calls) {
            let title = "One system in a call from Rust";
            tables.push(self.table("race-single", title, work(Calls::SingleFromRust), [3])?);
        } else {
            println!("Skipped: calls from Rust, for which --against must name a checkout.\n");
        }
        Ok(tables)
    }

    fn open(&self, threads: usize) -> Result<[Loaded; 2]> {
        let [current, earlier] = BUILDS.map(|name| self.folder.join(format!("{name}.so")));
        Ok([Loaded::open(&current, threads)?, Loaded::open(&earlier, threads)?])
    }

    fn table(
        &mut self,
        id: &'static str,
        title: &str,
        work: Work,
        orders: impl IntoIterator<Item = usize>,
    ) -> Result<Table> {
        let (builds, options) = (self.open(work.threads)?, self.options);
        let orders = orders.into_iter().filter(|&n| options.wants(n));
        let rows = orders.map(|n| self.row(builds, work, n)).collect::<Result<_>>()?;
        Ok(Table::new(id, title, T::NAME, rows))
    }

    fn row(&mut self, builds: [Loaded; 2], work: Work, n: usize) -> Result<Row> {
        let mut pair = [0, 1].map(|at| {
            let mut it = Contestant::loaded(BUILDS[at], builds[at], work.calls, work.operation, n);
            it.storage = work.storage;
            it
        });
        let systems = match (work.systems, work.threads) {
            (Some(systems), _) => systems,
            (None, 1) => contest::batch_size(&pair[1], &mut self.memory)?,
            (None, _) => sections::threaded_batch(&self.memory, n),
        };
        pair.iter_mut().for_each(|it| it.systems = Some(systems));

        let rounds = usize::from(self.options.rounds);
        let ratio = |scores: &[Score]| scores[0].over(&scores[1]);
        let mut scores = contest::run(&pair, &mut self.memory, rounds)?;
        if ratio(&scores) > DOUBTFUL {
            let more = contest::run(&pair, &mut self.memory, MORE_ROUNDS * rounds)?;
            scores.iter_mut().zip(more).for_each(|(score, more)| score.add(more));
        }
        let check = Check::new("Current over earlier", ratio(&scores), AtMost(LEVEL));
        Ok(sections::row(n, &scores, vec![check]))
    }
}
