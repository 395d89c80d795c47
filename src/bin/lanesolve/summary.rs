//! What became of a batch: its failures, its suspect results and, when asked, its accuracy.
//!
//! These are gathered tile by tile, in any order and in bounded memory. Systems are numbered from 0
//! in C order, and each `number` below maps a position in the tile to that number.

use anyhow::Result;
use lanesolve_formats::{counted, tuple};
use serde::Serialize;

use crate::compute::{Engine, Scalar, Tile};
use crate::console::Console;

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
#[derive(Default, Serialize)]
pub(crate) struct Failures {
    singular: Systems,
    not_finite: Systems,
    /// Only under `--strict`. The report lists them among the [`Suspects`] in any case.
    #[serde(skip)]
    noisy: Systems,
}

impl Failures {
    pub(crate) fn add(&mut self, statuses: &[i32], n: usize, number: impl Fn(usize) -> usize) {
        for (system, &status) in statuses.iter().enumerate() {
            match usize::try_from(status) {
                Ok(0) => {}
                Ok(step) if step <= n => self.singular.add(number(system)),
                Ok(_) => self.noisy.add(number(system)),
                Err(_) => self.not_finite.add(number(system)),
            }
        }
    }

    pub(crate) fn count(&self) -> usize {
        self.singular.count + self.not_finite.count + self.noisy.count
    }

    pub(crate) fn tell(&self, batch: &[usize], console: Console) {
        let kinds = [
            (&self.singular, "singular"),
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
}

impl Suspects {
    /// Takes in the systems with the status n + 1. Unless `is_strict`, their status becomes 0.
    pub(crate) fn add_noisy_pivots(
        &mut self,
        statuses: &mut [i32],
        n: usize,
        is_strict: bool,
        number: impl Fn(usize) -> usize,
    ) {
        for (system, status) in statuses.iter_mut().enumerate().filter(|it| *it.1 > n as i32) {
            self.numerically_singular.add(number(system));
            if !is_strict {
                *status = 0;
            }
        }
    }

    /// A matrix that was solved has no zero pivot, so a determinant of 0 has underflowed.
    pub(crate) fn add_determinants<T: Scalar>(
        &mut self,
        tile: &Tile<T>,
        number: impl Fn(usize) -> usize,
    ) {
        for (system, (&determinant, &status)) in tile.x.iter().zip(&*tile.status).enumerate() {
            if status == 0 && !(T::MIN_POSITIVE..f64::INFINITY).contains(&determinant.into().abs())
            {
                self.out_of_range.add(number(system));
            }
        }
    }

    pub(crate) fn tell<T: Scalar>(&self, batch: &[usize], console: Console) {
        if let Some(systems) = self.numerically_singular.describe("numerically singular", batch) {
            console.warn(format_args!(
                "{systems}: a pivot is only rounding noise, so the result may have no correct digit"
            ));
        }
        if let Some(systems) = self.out_of_range.describe("out of range", batch) {
            console.warn(format_args!(
                "{systems}: the determinant overflows or underflows {}; `lanesolve slogdet` gives \
                 its sign and logarithm",
                T::NAME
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
    pub(crate) fn add<T: Scalar>(
        &mut self,
        engine: &Engine<T>,
        tile: &Tile<T>,
        number: impl Fn(usize) -> usize,
    ) -> Result<()> {
        let worst = engine.backward_error(tile, 0..tile.status.len())?;
        let is_large = |error: f64| error.is_nan() || error > largest_error::<T>(engine.n());
        let rconds = engine.rconds(tile)?;
        for (system, &rcond) in rconds.iter().enumerate().filter(|&(at, _)| tile.status[at] == 0) {
            // The library gives only the worst error of a call, so a bad tile is searched.
            if worst.is_some_and(is_large)
                && engine.backward_error(tile, system..system + 1)?.is_some_and(is_large)
            {
                self.inaccurate.add(number(system));
            }
            // Beside a finite solution, a NaN means an inverse that overflows. `max` makes it 0.
            let rcond = rcond.into().max(0.0);
            self.rcond = Some(self.rcond.map_or(rcond, |least| least.min(rcond)));
            if rcond < ILL_CONDITIONED * T::EPSILON {
                self.ill_conditioned.add(number(system));
            }
        }
        // By magnitude, so that a NaN of either sign is the worst.
        let both = self.backward_error.into_iter().chain(worst);
        self.backward_error = both.max_by(|one, other| one.abs().total_cmp(&other.abs()));
        Ok(())
    }

    pub(crate) fn tell<T: Scalar>(&self, n: usize, batch: &[usize], console: Console) {
        let (Some(error), Some(rcond)) = (self.backward_error, self.rcond) else { return };
        console.say(format_args!(
            "worst backward error {error:.2e} ({:.2} eps), least rcond {rcond:.2e}",
            error / T::EPSILON
        ));
        if let Some(systems) = self.inaccurate.describe("inaccurate", batch) {
            console.warn(format_args!(
                "{systems}: the backward error is above {:.1e}, and reaches {error:.2e}",
                largest_error::<T>(n)
            ));
        }
        if let Some(systems) = self.ill_conditioned.describe("ill-conditioned", batch) {
            console.warn(format_args!(
                "{systems}: with rcond below {:.1e}, fewer than 3 digits of a solution are assured",
                ILL_CONDITIONED * T::EPSILON
            ));
        }
    }
}

fn largest_error<T: Scalar>(n: usize) -> f64 {
    LARGE_ERROR * n as f64 * T::EPSILON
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
