//! Races this build against an earlier one, on the work of the benchmark's sections for LU.
//!
//! Both are shared libraries in this process. They take turns on batches of the same size, from the
//! same memory, and every turn's results are checked.

use std::path::Path;

use anyhow::Result;
use clap::ValueEnum;

use crate::Real;
use crate::abi::Operation;
use crate::bench::{Bench, LEVEL};
use crate::contest::{self, Score};
use crate::contestant::Contestant;
use crate::loaded::{Calls, Entry, Loaded};
use crate::memory::{Family, Memory, Storage};
use crate::options::Section;
use crate::orders::{OPERATION_ORDERS, SOLVE_ORDERS};
use crate::report::Bound::AtMost;
use crate::report::{Check, Row, Table};
use crate::sections::calls::{self, CACHED_BYTES, SINGLE_CALLS, SMALL_ORDERS};
use crate::sections::solve::{LARGE_ORDERS, OPERATIONS};
use crate::sections::variants::{self, BATCHES, THREAD_ORDERS};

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
    family: Family,
    storage: Storage,
    calls: Calls,
    threads: usize,
    /// The size of a batch, if that is not to be chosen from the speed.
    systems: Option<usize>,
}

const SOLVE: Work = Work {
    operation: Operation::Solve,
    family: Family::Random,
    storage: Storage::RowMajor,
    calls: Calls::OneBatch,
    threads: 1,
    systems: None,
};

pub struct Race<'a, T> {
    pub bench: Bench<'a, T>,
    /// Where `cargo xtask bench` has put the two libraries.
    pub folder: &'a Path,
}

impl<T: Real> Race<'_, T> {
    pub fn run(mut self, section: Section) -> Result<Vec<Table>> {
        match section {
            Section::Solve => Ok(vec![self.table("race-solve", "Solve", SOLVE, SOLVE_ORDERS)?]),
            Section::Dominant => {
                let work = Work { family: Family::Dominant, ..SOLVE };
                Ok(vec![self.table("race-dominant", "Solve, dominant", work, SOLVE_ORDERS)?])
            }
            Section::Calls => {
                self.bench.memory = Memory::new(CACHED_BYTES);
                let table = |systems| {
                    let work = Work { calls: Calls::Small(Entry::Views, systems), ..SOLVE };
                    self.table("race-calls", &format!("{systems} a call"), work, SMALL_ORDERS)
                };
                [calls::CHUNK, calls::ELEMENT].into_iter().map(table).collect()
            }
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
                    self.table("race-layout", title, work, variants::layout_orders())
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
            Section::Options => variants::options(&mut self.bench),
            _ => {
                let name = section.to_possible_value().expect("every section has a name");
                println!("Skipped: the section {} cannot race another build.\n", name.get_name());
                Ok(Vec::new())
            }
        }
    }

    fn single(&mut self) -> Result<Vec<Table>> {
        self.bench.memory = Memory::new(CACHED_BYTES);
        let work =
            |entry| Work { calls: Calls::Small(entry, 1), systems: Some(SINGLE_CALLS), ..SOLVE };
        let title = "One system in a call from C";
        let mut tables = vec![self.table("race-single", title, work(Entry::Arrays), [3])?];
        if self.open(1)?.iter().all(Loaded::has_rust_calls) {
            let title = "One system in a call from Rust";
            tables.push(self.table("race-single", title, work(Entry::Rust), [3])?);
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
        let (builds, options) = (self.open(work.threads)?, self.bench.options);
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
        self.bench.memory.set_matrices(work.family, n);
        let systems = match (work.systems, work.threads) {
            (Some(systems), _) => systems,
            (None, _) if work.calls != Calls::OneBatch => calls::small_turn::<T>(n),
            (None, 1) => contest::batch_size(&pair[1], &mut self.bench.memory)?,
            (None, _) => variants::threaded_batch(&self.bench.memory, n),
        };
        pair.iter_mut().for_each(|it| it.systems = Some(systems));

        let rounds = usize::from(self.bench.options.rounds);
        let ratio = |scores: &[Score]| scores[0].over(&scores[1]);
        let mut scores = contest::run(&pair, &mut self.bench.memory, rounds)?;
        if ratio(&scores) > DOUBTFUL {
            let more = contest::run(&pair, &mut self.bench.memory, MORE_ROUNDS * rounds)?;
            scores.iter_mut().zip(more).for_each(|(score, more)| score.add(more));
        }
        let check = Check::new("Current over earlier", ratio(&scores), AtMost(LEVEL));
        Ok(Row::new(n, &scores, vec![check]))
    }
}
