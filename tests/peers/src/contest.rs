//! Times contestants against each other.
//!
//! A machine has slow spells, so the contestants take turns in many short rounds, and a ratio is
//! the median of the ratios within rounds. Each turn is checked.

use std::time::Instant;

use anyhow::Result;

use crate::abi::Operation;
use crate::contestant::{Contestant, GROUP};
use crate::memory::{Memory, Slots};
use crate::{Real, accuracy};

/// The length of a turn, unless its operands would take too much of a ring.
const TURN_SECONDS: f64 = 2e-3;

/// One contestant's results.
pub struct Score {
    pub name: &'static str,
    /// Nanoseconds for each system, in each round.
    times: Vec<f64>,
    /// The worst backward error in machine epsilons; none for a floor.
    pub error: Option<f64>,
}

impl Score {
    pub fn nanoseconds(&self) -> f64 {
        median(self.times.clone())
    }

    /// Adds the rounds of another contest between the same contestants.
    pub fn add(&mut self, more: Self) {
        self.times.extend(more.times);
        self.error = self.error.zip(more.error).map(|(one, other)| one.max(other));
    }

    /// How many times as fast it is as the fastest of `rivals`.
    pub fn lead(&self, rivals: &[Self]) -> f64 {
        rivals.iter().map(|rival| rival.over(self)).fold(f64::INFINITY, f64::min)
    }

    /// Its time over that of another in the same contest.
    pub fn over(&self, other: &Self) -> f64 {
        median(self.times.iter().zip(&other.times).map(|(own, other)| own / other).collect())
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The outcome of one turn.
pub struct Turn {
    /// For each system.
    pub nanoseconds: f64,
    /// The backward error of its results in machine epsilons; none for a floor.
    pub error: Option<f64>,
}

/// Gives each of the named `contestants` a `turn` in each round, and returns their scores in the
/// same order. A turn must fail if its results are wrong.
pub fn take_turns<C>(
    contestants: &[(&'static str, C)],
    rounds: usize,
    mut turn: impl FnMut(&C) -> Result<Turn>,
) -> Result<Vec<Score>> {
    let blank = |&(name, _): &_| Score { name, times: Vec::new(), error: None };
    let mut scores = Vec::from_iter(contestants.iter().map(blank));
    let mut order = Vec::from_iter(0..contestants.len());
    for _ in 0..rounds {
        for &at in &order {
            let (Turn { nanoseconds, error }, score) = (turn(&contestants[at].1)?, &mut scores[at]);
            score.times.push(nanoseconds);
            score.error = error.map(|error| error.max(score.error.unwrap_or_default()));
        }
        // Nobody always follows the same neighbour.
        order.reverse();
    }
    Ok(scores)
}

/// [`take_turns`] for LU solvers, with fresh operands for each turn.
pub fn run<T: Real>(
    contestants: &[Contestant<T>],
    memory: &mut Memory<T>,
    rounds: usize,
) -> Result<Vec<Score>> {
    let sizes = contestants.iter().map(|it| batch_size(it, memory)).collect::<Result<Vec<_>>>()?;
    let places = Vec::from_iter(contestants.iter().map(|it| it.name).zip(0..));
    let mut prepared: Vec<Option<Slots>> = Vec::new();
    take_turns(&places, rounds, |&at: &usize| {
        // The factors for a whole round are made together, so that they are evicted together.
        if prepared.iter().all(Option::is_none) {
            let all = contestants.iter().zip(&sizes).map(|(it, &size)| prepare(it, memory, size));
            prepared = all.map(|slots| slots.map(Some)).collect::<Result<_>>()?;
            if contestants.iter().any(|it| it.operation == Operation::Substitute) {
                memory.evict();
            }
        }
        let (contestant, slots) =
            (&contestants[at], prepared[at].take().expect("one turn a round"));
        let nanoseconds = time(contestant, memory, &slots)? * 1e9;
        if contestant.is_floor {
            return Ok(Turn { nanoseconds, error: None });
        }
        if contestant.operation == Operation::Factor {
            contestant.run(Operation::Substitute, memory, &slots)?;
        }
        Ok(Turn {
            nanoseconds,
            error: Some(accuracy::check(contestant, &memory.operands(&slots))?),
        })
    })
}

/// Takes operands for a turn; for a substitution, with the contestant's own factors in them.
fn prepare<T: Real>(
    contestant: &Contestant<T>,
    memory: &mut Memory<T>,
    systems: usize,
) -> Result<Slots> {
    let slots = contestant.slots(memory, systems);
    if contestant.operation == Operation::Substitute {
        contestant.run(Operation::Factor, memory, &slots)?;
    }
    Ok(slots)
}

/// Seconds for each system.
fn time<T: Real>(contestant: &Contestant<T>, memory: &mut Memory<T>, slots: &Slots) -> Result<f64> {
    let start = Instant::now();
    contestant.run(contestant.operation, memory, slots)?;
    Ok(start.elapsed().as_secs_f64() / slots.systems as f64)
}

/// Warms a contestant up, and finds how many systems fill its turn.
pub fn batch_size<T: Real>(contestant: &Contestant<T>, memory: &mut Memory<T>) -> Result<usize> {
    // The factors of all the contestants in a round must fit in one ring together.
    const SHARE_OF_RING: usize = 10;
    let system_bytes = contestant.n * contestant.n.max(contestant.columns()) * size_of::<T>();
    let most = memory.bytes / SHARE_OF_RING / system_bytes;
    let mut systems = contestant.systems.unwrap_or(GROUP);
    for _ in 0..3 {
        let slots = prepare(contestant, memory, systems)?;
        let fitting = (TURN_SECONDS / time(contestant, memory, &slots)?) as usize;
        systems = contestant.systems.unwrap_or(((fitting.min(most) / GROUP) | 1) * GROUP);
    }
    Ok(systems)
}
