//! What the sections have in common: the setting of a run, and the usual contest against peers.

use anyhow::Result;
use lanesolve::Device;

use crate::Real;
use crate::abi::{Operation, Peer};
use crate::contest::{self, Score};
use crate::contestant::Contestant;
use crate::memory::Memory;
use crate::options::Options;
use crate::peers::Peers;
use crate::report::Bound::AtLeast;
use crate::report::{Check, Row, Table};

/// "As fast as" allows for this much noise.
pub const LEVEL: f64 = 1.05;

/// One section's run, in one type.
pub struct Bench<'a, T> {
    pub options: &'a Options,
    pub peers: &'a Peers,
    /// The host, on the calling thread alone.
    pub device: Device,
    pub memory: Memory<T>,
}

/// We should be `times` as fast as the fastest rival, or take at most so many memory `passes`.
#[derive(Clone, Copy)]
pub struct Lead {
    pub times: f64,
    pub passes: f64,
}

impl<'a, T: Real> Bench<'a, T> {
    pub fn new(options: &'a Options, peers: &'a Peers, host: &Device) -> Result<Self> {
        let memory = Memory::new(usize::from(options.pool) << 20);
        Ok(Self { options, peers, device: host.with_threads(1)?, memory })
    }

    pub fn rounds(&self) -> usize {
        self.options.rounds.into()
    }

    /// A table with a row for each of `orders` that the options ask for.
    pub fn table(
        &mut self,
        id: &'static str,
        title: &str,
        orders: impl IntoIterator<Item = usize>,
        mut row: impl FnMut(&mut Self, usize) -> Result<Row>,
    ) -> Result<Table> {
        let options = self.options;
        let rows = orders.into_iter().filter(|&n| options.wants(n)).map(|n| row(self, n));
        Ok(Table::new(id, title, T::NAME, rows.collect::<Result<_>>()?))
    }

    /// A contest between LU solvers, on fresh operands from [`memory`](Self::memory).
    pub fn contest(&mut self, contestants: &[Contestant<T>]) -> Result<Vec<Score>> {
        contest::run(contestants, &mut self.memory, self.options.rounds.into())
    }

    /// A contest between ours, the `rivals` and the floors.
    pub fn against(
        &mut self,
        rivals: &[Peer],
        operation: Operation,
        n: usize,
        target: Lead,
    ) -> Result<Row> {
        let fma_peak = (operation == Operation::Solve).then_some(Peer::FmaPeak);
        let mut contestants = vec![Contestant::ours(&self.device, operation, n)?];
        for peer in rivals.iter().copied().chain([Peer::MemoryPass]).chain(fma_peak) {
            contestants.push(Contestant::peer(self.peers, peer, operation, n)?);
        }
        let scores = self.contest(&contestants)?;
        let (ours, (rivals, floors)) = (&scores[0], scores[1..].split_at(rivals.len()));
        let check = Check::new("Speed-up", ours.lead(rivals), AtLeast(target.times))
            .or_near_memory(ours.over(&floors[0]), target.passes);
        Ok(Row::new(n, &scores, vec![check]))
    }
}
