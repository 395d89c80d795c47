//! Times contestants against each other.
//!
//! A machine has slow spells, so the contestants take turns in many short rounds, and a ratio is
//! the median of the ratios within rounds. Each turn gets fresh operands, and is checked.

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

    /// Its time over that of another in the same contest.
    pub fn over(&self, other: &Self) -> f64 {
        median(self.times.iter().zip(&other.times).map(|(own, other)| own / other).collect())
    }
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Gives the scores in the order of the contestants.
pub fn run<T: Real>(
    contestants: &[Contestant<T>],
    memory: &mut Memory<T>,
    rounds: usize,
) -> Result<Vec<Score>> {
    let sizes = contestants.iter().map(|it| batch_size(it, memory)).collect::<Result<Vec<_>>>()?;
    let mut scores = Vec::from_iter(contestants.iter().map(|contestant| Score {
        name: contestant.name,
        times: Vec::new(),
        error: None,
    }));
    for round in 0..rounds {
        // Nobody always follows the same neighbour.
        let mut order = Vec::from_iter(0..contestants.len());
        if round % 2 == 1 {
            order.reverse();
        }
        let turns = order.iter().map(|&at| prepare(&contestants[at], memory, sizes[at]));
        let turns = turns.collect::<Result<Vec<_>>>()?;
        if contestants.iter().any(|it| it.operation == Operation::Substitute) {
            memory.evict();
        }
        for (at, slots) in order.into_iter().zip(turns) {
            let (contestant, score) = (&contestants[at], &mut scores[at]);
            score.times.push(time(contestant, memory, &slots)? * 1e9);
            if contestant.is_floor {
                continue;
            }
            if contestant.operation == Operation::Factor {
                contestant.run(Operation::Substitute, memory, &slots)?;
            }
            let error = accuracy::check(contestant, &memory.operands(&slots))?;
            score.error = Some(error.max(score.error.unwrap_or_default()));
        }
    }
    Ok(scores)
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
