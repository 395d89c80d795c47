//! What became of a batch: its failures, its suspect results and, when asked, its accuracy.
//!
//! These are gathered tile by tile, in any order and in bounded memory. Systems are numbered from 0
//! in C order, and each `number` below maps a position in the tile to that number.

use anyhow::Result;
use lanesolve::internals::ops::{Role, Scalar};
use lanesolve_formats::{counted, tuple};
use serde::{Serialize, Serializer};

use crate::compute::{Engine, Tile};
use crate::console::Console;
use crate::numbers::{epsilon, min_positive};

/// How many systems of a kind are named.
const NAMED: usize = 10;

/// A system is ill-conditioned if its rcond is below this many machine epsilons: fewer than three
/// digits of its solution are then assured.
const ILL_CONDITIONED: f64 = 1000.0;

/// A backward error is large above this many machine epsilons for each row of the system.
const LARGE_ERROR: f64 = 30.0;

/// The systems of one kind.
#[derive(Default, Serialize)]
struct Systems {
    count: usize,
    /// The lowest numbers, in order.
    first: Vec<usize>,
}

impl Systems {
    fn add(&mut self, system: usize) {
        self.count += 1;
        let place = self.first.partition_point(|&other| other < system);
        if place < NAMED {
            self.first.truncate(NAMED - 1);
            self.first.insert(place, system);
        }
    }

    /// Such as "12 singular, at 0, 5 and 10 more".
    fn describe(&self, kind: &str, batch: &[usize]) -> Option<String> {
        let indices: Vec<String> = self.first.iter().map(|&system| index(system, batch)).collect();
        let more = match self.count - indices.len() {
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        let at = if self.count == 1 { "index" } else { "indices" };
        (self.count > 0)
            .then(|| format!("{} {kind}, at {at} {}{more}", self.count, indices.join(", ")))
    }
}

/// The subscripts of a system in a batch.
fn index(mut system: usize, batch: &[usize]) -> String {
    if batch.len() < 2 {
        return system.to_string();
    }
    let mut subscripts = batch.to_vec();
    for subscript in subscripts.iter_mut().rev() {
        (system, *subscript) = (system / *subscript, system % *subscript);
    }
    tuple(&subscripts)
}

/// The systems whose status is not 0.
#[derive(Default)]
pub(crate) struct Failures {
    /// What a positive status means, such as "singular".
    cause: &'static str,
    at_a_step: Systems,
    not_finite: Systems,
    /// Only under `--strict`. The report lists them among the [`Suspects`] in any case.
    noisy: Systems,
}

impl Serialize for Failures {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let cause = self.cause.replace(' ', "_");
        serializer.collect_map([(&*cause, &self.at_a_step), ("not_finite", &self.not_finite)])
    }
}

impl Failures {
    pub(crate) fn new(cause: &'static str) -> Self {
        Self { cause, ..Self::default() }
    }

    /// `noise` is the status of a system with a pivot that is only rounding noise.
    pub(crate) fn add(
        &mut self,
        statuses: &[i32],
        noise: Option<i32>,
        number: impl Fn(usize) -> usize,
    ) {
        for (system, &status) in statuses.iter().enumerate() {
            match status {
                0 => {}
                ..0 => self.not_finite.add(number(system)),
                _ if Some(status) == noise => self.noisy.add(number(system)),
                _ => self.at_a_step.add(number(system)),
            }
        }
    }

    pub(crate) fn count(&self) -> usize {
        self.at_a_step.count + self.not_finite.count + self.noisy.count
    }

    pub(crate) fn tell(&self, batch: &[usize], console: Console) {
        let kinds = [
            (&self.at_a_step, self.cause),
            (&self.not_finite, "not finite"),
            (&self.noisy, "numerically singular"),
        ];
        let kinds = Vec::from_iter(kinds.iter().filter_map(|(of, kind)| of.describe(kind, batch)));
        if !kinds.is_empty() {
            let (failed, all) = (self.count(), counted(batch.iter().product(), "system"));
            console.warn(format_args!("{failed} of {all} failed: {}", kinds.join("; ")));
        }
    }
}

/// The systems that count as solved, but whose results should not be trusted.
#[derive(Default, Serialize)]
pub(crate) struct Suspects {
    numerically_singular: Systems,
    out_of_range: Systems,
    rank_deficient: Systems,
}

impl Suspects {
    /// Takes in the systems with the status `noise`. Unless `is_strict`, their status becomes 0.
    pub(crate) fn add_noisy_pivots(
        &mut self,
        statuses: &mut [i32],
        noise: Option<i32>,
        is_strict: bool,
        number: impl Fn(usize) -> usize,
    ) {
        for (system, status) in statuses.iter_mut().enumerate().filter(|it| Some(*it.1) == noise) {
            self.numerically_singular.add(number(system));
            if !is_strict {
                *status = 0;
            }
        }
    }

    /// A matrix that was solved has no zero pivot, so a determinant of 0 has underflowed.
    pub(crate) fn add_determinants(
        &mut self,
        scalar: Scalar,
        tile: &Tile,
        number: impl Fn(usize) -> usize,
    ) {
        let determinants = tile[Role::X].widened();
        for (system, (determinant, &status)) in determinants.iter().zip(tile.statuses()).enumerate()
        {
            if status == 0
                && !(determinant.is_finite() && determinant.l1_norm() >= min_positive(scalar))
            {
                self.out_of_range.add(number(system));
            }
        }
    }

    /// Takes in the systems that were solved, and whose rank is not `full`.
    pub(crate) fn add_ranks(&mut self, full: usize, tile: &Tile, number: impl Fn(usize) -> usize) {
        let ranks = tile[Role::Pivots].as_slice::<i32>();
        for (system, (&rank, &status)) in ranks.iter().zip(tile.statuses()).enumerate() {
            if status == 0 && rank != full as i32 {
                self.rank_deficient.add(number(system));
            }
        }
    }

    pub(crate) fn tell(&self, scalar: Scalar, batch: &[usize], console: Console) {
        if let Some(systems) = self.rank_deficient.describe("rank deficient", batch) {
            console.warn(format_args!("{systems}: of many solutions, that of least norm is given"));
        }
        if let Some(systems) = self.numerically_singular.describe("numerically singular", batch) {
            console.warn(format_args!(
                "{systems}: a pivot is only rounding noise, so the result may have no correct digit"
            ));
        }
        if let Some(systems) = self.out_of_range.describe("out of range", batch) {
            console.warn(format_args!(
                "{systems}: the determinant overflows or underflows {}; `lanesolve slogdet` gives \
                 its sign and logarithm",
                scalar.real().name()
            ));
        }
    }
}

/// The accuracy of the systems that were solved. The extremes are absent until there is one.
#[derive(Default, Serialize)]
pub(crate) struct Accuracy {
    backward_error: Option<f64>,
    rcond: Option<f64>,
    ill_conditioned: Systems,
    inaccurate: Systems,
}

impl Accuracy {
    pub(crate) fn add(
        &mut self,
        engine: &Engine,
        tile: &Tile,
        number: impl Fn(usize) -> usize,
    ) -> Result<()> {
        let (scalar, statuses) = (engine.scalar, tile.statuses());
        let worst = engine.backward_error(tile, 0..statuses.len())?;
        let is_large = |error: f64| error.is_nan() || error > largest_error(scalar, engine.dims.n);
        let rconds = engine.rconds(tile)?;
        for (system, &rcond) in rconds.iter().enumerate().filter(|&(at, _)| statuses[at] == 0) {
            // The library gives only the worst error of a call, so a bad tile is searched.
            if worst.is_some_and(is_large)
                && engine.backward_error(tile, system..system + 1)?.is_some_and(is_large)
            {
                self.inaccurate.add(number(system));
            }
            // Beside a finite solution, a NaN means an inverse that overflows. `max` makes it 0.
            let rcond = rcond.max(0.0);
            self.rcond = Some(self.rcond.map_or(rcond, |least| least.min(rcond)));
            if rcond < ILL_CONDITIONED * epsilon(scalar) {
                self.ill_conditioned.add(number(system));
            }
        }
        // By magnitude, so that a NaN of either sign is the worst.
        let both = self.backward_error.into_iter().chain(worst);
        self.backward_error = both.max_by(|one, other| one.abs().total_cmp(&other.abs()));
        Ok(())
    }

    pub(crate) fn tell(&self, scalar: Scalar, n: usize, batch: &[usize], console: Console) {
        let (Some(error), Some(rcond)) = (self.backward_error, self.rcond) else { return };
        console.say(format_args!(
            "worst backward error {error:.2e} ({:.2} eps), least rcond {rcond:.2e}",
            error / epsilon(scalar)
        ));
        if let Some(systems) = self.inaccurate.describe("inaccurate", batch) {
            console.warn(format_args!(
                "{systems}: the backward error is above {:.1e}, and reaches {error:.2e}",
                largest_error(scalar, n)
            ));
        }
        if let Some(systems) = self.ill_conditioned.describe("ill-conditioned", batch) {
            console.warn(format_args!(
                "{systems}: with rcond below {:.1e}, fewer than 3 digits of a solution are assured",
                ILL_CONDITIONED * epsilon(scalar)
            ));
        }
    }
}

fn largest_error(scalar: Scalar, n: usize) -> f64 {
    LARGE_ERROR * n as f64 * epsilon(scalar)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_indices_are_named_whatever_the_order_of_tiles() {
        let mut systems = Systems::default();
        (0..25).for_each(|step| systems.add(step * 7 % 25));
        assert_eq!(systems.first, Vec::from_iter(0..NAMED));
        let text = systems.describe("singular", &[5, 5]).unwrap();
        assert!(text.starts_with("25 singular, at indices (0, 0), (0, 1), "), "{text}");
        assert!(text.ends_with("(1, 4) and 15 more"), "{text}");
    }
}
