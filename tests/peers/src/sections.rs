//! The contests: who meets whom, at which orders, and the target of each ratio.

use anyhow::Result;
use lanesolve::Device;

use crate::abi::{Operation, Peer};
use crate::contest::{self, Score};
use crate::contestant::Contestant;
use crate::memory::{Memory, Storage};
use crate::options::{Options, Section};
use crate::orders::{OPERATION_ORDERS, SOLVE_ORDERS};
use crate::peers::{Peers, SOLVERS};
use crate::report::Bound::{AtLeast, AtMost};
use crate::report::{Check, Row, Table, Time};
use crate::{Real, whole_calls};

/// A time within this many memory passes meets any target that is set against a peer.
const NEAR_MEMORY: f64 = 1.3;

/// "As fast as" allows for this much noise.
pub const LEVEL: f64 = 1.05;

pub const LARGE_ORDERS: [usize; 8] = [65, 80, 96, 128, 129, 160, 192, 256];
pub const THREAD_ORDERS: [usize; 3] = [16, 32, 64];

/// The operations besides the plain solve, each with its table's id and title.
pub const OPERATIONS: [(&str, &str, Operation); 4] = [
    ("factor", "Factor", Operation::Factor),
    ("substitute", "Substitute", Operation::Substitute),
    ("inverse", "Inverse", Operation::Inverse),
    ("six", "Solve for six right-hand sides", Operation::SolveSix),
];

/// The batch sizes over which the time per system should be flat.
pub const BATCHES: [(&str, usize); 3] =
    [("10⁵ systems", 100_000), ("10⁶ systems", 1_000_000), ("10⁷ systems", 10_000_000)];

pub fn layout_orders() -> impl Iterator<Item = usize> {
    OPERATION_ORDERS.into_iter().chain([32, 64])
}

/// A batch for several threads. It is large, so that waking a thread counts for little.
pub fn threaded_batch<T>(memory: &Memory<T>, n: usize) -> usize {
    memory.bytes * 2 / 5 / (n * n * size_of::<T>())
}

pub struct Bench<'a, T> {
    options: &'a Options,
    peers: &'a Peers,
    /// The host, on the calling thread alone.
    device: Device,
    memory: Memory<T>,
}

impl<'a, T: Real> Bench<'a, T> {
    pub fn new(options: &'a Options, peers: &'a Peers, host: &Device) -> Result<Self> {
        let memory = Memory::new(usize::from(options.pool) << 20);
        Ok(Self { options, peers, device: host.with_threads(1)?, memory })
    }

    pub fn run(mut self, section: Section) -> Result<Vec<Table>> {
        let table = |id, title: &str, rows| Table::new(id, title, T::NAME, rows);
        Ok(match section {
            Section::Solve => vec![table("solve", "Solve", self.each(SOLVE_ORDERS, Self::solve)?)],
            Section::Cliffs => vec![table("cliffs", "Each order against the next", self.cliffs()?)],
            Section::Large => {
                vec![table("large", "Large orders", self.each(LARGE_ORDERS, Self::large)?)]
            }
            Section::Operations => OPERATIONS
                .into_iter()
                .map(|(id, title, operation)| {
                    let contest = |this: &mut Self, n| this.against(&SOLVERS, operation, n, 2.5);
                    Ok(table(id, title, self.each(OPERATION_ORDERS, contest)?))
                })
                .collect::<Result<_>>()?,
            Section::Layouts => {
                vec![table("layouts", "Layouts", self.each(layout_orders(), Self::layouts)?)]
            }
            Section::Threads => {
                vec![table("threads", "Threads", self.each(THREAD_ORDERS, Self::threads)?)]
            }
            Section::Single => {
                let rounds = self.options.rounds.into();
                let rows = self.each([3], |_, n| whole_calls::single::<T>(n, rounds))?;
                vec![table("single", "One system in a call", rows)]
            }
            Section::Flat => vec![table("flat", "Batch size", self.each([3], Self::flat)?)],
            Section::Options => options_tables(self.options, &mut self.memory)?,
            Section::Files => unreachable!("it does not depend on the type"),
        })
    }

    /// A row for each of `orders` that the options ask for.
    fn each(
        &mut self,
        orders: impl IntoIterator<Item = usize>,
        mut row: impl FnMut(&mut Self, usize) -> Result<Row>,
    ) -> Result<Vec<Row>> {
        let orders = Vec::from_iter(orders.into_iter().filter(|&n| self.options.wants(n)));
        orders.into_iter().map(|n| row(self, n)).collect()
    }

    fn contest(&mut self, contestants: &[Contestant<T>]) -> Result<Vec<Score>> {
        contest::run(contestants, &mut self.memory, self.options.rounds.into())
    }

    /// Our solve on one thread, under another name and with what `change` alters.
    fn variant(
        &self,
        name: &'static str,
        n: usize,
        change: impl FnOnce(&mut Contestant<T>),
    ) -> Result<Contestant<T>> {
        let mut contestant = Contestant::ours(&self.device, Operation::Solve, n)?;
        contestant.name = name;
        change(&mut contestant);
        Ok(contestant)
    }

    /// We should be `times` as fast as the fastest of `rivals`.
    fn against(
        &mut self,
        rivals: &[Peer],
        operation: Operation,
        n: usize,
        times: f64,
    ) -> Result<Row> {
        let fma_peak = (operation == Operation::Solve).then_some(Peer::FmaPeak);
        let mut contestants = vec![Contestant::ours(&self.device, operation, n)?];
        for peer in rivals.iter().copied().chain([Peer::MemoryPass]).chain(fma_peak) {
            contestants.push(Contestant::peer(self.peers, peer, operation, n)?);
        }
        let scores = self.contest(&contestants)?;
        let (ours, (rivals, floors)) = (&scores[0], scores[1..].split_at(rivals.len()));
        let lead = rivals.iter().map(|rival| rival.over(ours)).fold(f64::INFINITY, f64::min);
        let check = Check::new("Speed-up", lead, AtLeast(times))
            .or_near_memory(ours.over(&floors[0]), NEAR_MEMORY);
        Ok(row(n, &scores, vec![check]))
    }

    fn solve(&mut self, n: usize) -> Result<Row> {
        let [double, single] = match n {
            ..=6 => [4.5, 7.0],
            7..=16 => [4.0, 4.5],
            _ => [2.6, 3.0],
        };
        self.against(&SOLVERS, Operation::Solve, n, if T::NAME == "f64" { double } else { single })
    }

    fn large(&mut self, n: usize) -> Result<Row> {
        self.against(&[Peer::OpenBlas], Operation::Solve, n, 1.0)
    }

    fn cliffs(&mut self) -> Result<Vec<Row>> {
        let orders = Vec::from_iter(
            (1..=65).filter(|&n| self.options.wants(n) || self.options.wants(n - 1)),
        );
        let ours = |&n| Contestant::ours(&self.device, Operation::Solve, n);
        let scores = self.contest(&orders.iter().map(ours).collect::<Result<Vec<_>>>()?)?;
        let pairs =
            orders.into_iter().zip(scores.windows(2)).filter(|&(n, _)| self.options.wants(n));
        let rows = pairs.map(|(n, pair)| {
            let check = Check::new("Time over that of n + 1", pair[0].over(&pair[1]), AtMost(1.15));
            row(n, &pair[..1], vec![check])
        });
        Ok(rows.collect())
    }

    fn layouts(&mut self, n: usize) -> Result<Row> {
        let scores = self.contest(&[
            self.variant("Row-major", n, |_| ())?,
            self.variant("Column-major", n, |it| it.storage = Storage::ColumnMajor)?,
            self.variant("Struct of arrays", n, |it| it.storage = Storage::StructOfArrays)?,
        ])?;
        let checks = vec![
            Check::new("Columns over rows", scores[1].over(&scores[0]), AtMost(LEVEL)),
            Check::new("Arrays over rows", scores[2].over(&scores[0]), AtMost(1.3)),
        ];
        Ok(row(n, &scores, checks))
    }

    fn threads(&mut self, n: usize) -> Result<Row> {
        let systems = Some(threaded_batch(&self.memory, n));
        let mut two = Contestant::ours(&self.device.with_threads(2)?, Operation::Solve, n)?;
        (two.name, two.systems) = ("Two threads", systems);
        // Arithmetic that shares nothing shows what the second core is worth at the time.
        let peak = |name, pool| {
            let mut peak = Contestant::peer(self.peers, Peer::FmaPeak, Operation::Solve, n)?;
            (peak.name, peak.systems, peak.pool) = (name, systems, pool);
            anyhow::Ok(peak)
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build()?;
        let one = self.variant("One thread", n, |it| it.systems = systems)?;
        let all = [one, two, peak("FMA peak", None)?, peak("FMA peak on two", Some(pool))?];
        let scores = self.contest(&all)?;
        Ok(row(n, &scores, vec![Check::new("Speed-up", scores[0].over(&scores[1]), AtLeast(1.8))]))
    }

    fn flat(&mut self, n: usize) -> Result<Row> {
        let batch = |(name, systems)| self.variant(name, n, |it| it.systems = Some(systems));
        let scores = self.contest(&BATCHES.into_iter().map(batch).collect::<Result<Vec<_>>>()?)?;
        let ratios = scores.iter().flat_map(|one| scores.iter().map(|other| one.over(other)));
        let check = Check::new("Slowest over fastest", ratios.fold(1.0, f64::max), AtMost(1.1));
        Ok(row(n, &scores, vec![check]))
    }
}

/// Our calls with each option, against the same calls without.
pub fn options_tables<T: Real>(options: &Options, memory: &mut Memory<T>) -> Result<Vec<Table>> {
    let mut contest = |operation, n| {
        let plain = lanesolve::Options::new;
        let with = |name, options| Contestant::with_options(name, options, operation, n);
        let all = [
            with("Plain", plain())?,
            with("Checked", plain().check_pivots(true))?,
            with("Equilibrated", plain().equilibrate(true))?,
        ];
        let scores = contest::run(&all, memory, options.rounds.into())?;
        let cost = Check::new("Checked over plain", scores[1].over(&scores[0]), AtMost(1.1));
        Ok(row(n, &scores, vec![cost]))
    };
    let table = |(title, operation)| {
        let orders = layout_orders().chain([128, 256]).filter(|&n| options.wants(n));
        let rows = orders.map(|n| contest(operation, n)).collect::<Result<_>>()?;
        Ok(Table::new("options", title, T::NAME, rows))
    };
    let operations =
        [("Solve with options", Operation::Solve), ("Factor with options", Operation::Factor)];
    operations.into_iter().map(table).collect()
}

pub fn row(n: usize, scores: &[Score], checks: Vec<Check>) -> Row {
    let time = |score: &Score| Time {
        name: score.name,
        nanoseconds: score.nanoseconds(),
        backward_error_eps: score.error,
    };
    Row { n, times: scores.iter().map(time).collect(), checks }
}
