//! The eigenvectors or singular vectors, as the columns of a matrix.

use lanesolve_llvm::{Real, Value};

use super::rotation::Rotation;
use crate::entry::{Entries, Entry};
use crate::loops::Loops;
use crate::matrix::Index;
use crate::team::Team;

/// In rotations and exchanges each lane keeps to its own rows, so no sync comes between them.
#[derive(Clone, Copy)]
pub(super) struct Basis<'a, 'k, T> {
    pub(super) team: &'a Team<'k>,
    pub(super) vectors: Entries<'k, T>,
    pub(super) rows: Index<'k>,
    /// Whether the launch needs the vectors. The values have the same bits either way.
    pub(super) is_wanted: Value<'k, bool>,
}

impl<'k, T: Real> Basis<'_, 'k, T> {
    /// Rotates columns j and j + 1.
    pub(super) fn rotate(&self, j: Index<'k>, rotation: Rotation<'k, T>) {
        let vectors = self.vectors;
        self.each_row(|i| {
            let [x, y] = rotation.apply([vectors.get(i, j), vectors.get(i, j + 1)]);
            vectors.set(i, j, x);
            vectors.set(i, j + 1, y);
        });
    }

    /// Exchanges column j with column `other`, which is from j up to but without `end`, and may
    /// differ between systems.
    pub(super) fn exchange(&self, j: Index<'k>, other: Index<'k>, end: Index<'k>) {
        self.each_row(|i| exchange(self.team, self.vectors, i, [j, other, end]));
    }

    /// Multiplies column j by the number of magnitude 1 that makes its first largest entry real and
    /// positive, and returns that number. One lane does this alone.
    pub(super) fn normalise(&self, j: Index<'k>) -> Entry<'k, T> {
        let (Self { team, vectors, rows, .. }, k) = (*self, self.team.k);
        let (zero, one) = (k.real::<T>(0.0), k.real::<T>(1.0));
        let size = |it: Entry<'k, T>| it.im.map_or(it.re.abs(), |_| it.square_added_to(zero));
        let (largest, place) = (vectors.get(0, j).var(), k.var(0));
        team.each(team.range(1, rows), |i| {
            let (entry, best) = (vectors.get(i, j), largest.get());
            let is_larger = size(entry).gt(size(best));
            largest.set(best.or(is_larger, entry));
            place.set(is_larger.select(i, place.get()));
        });
        let largest = largest.get();
        let phase = match largest.im {
            None => largest.re.lt(zero).select(-one, one).into(),
            Some(_) => {
                let length = size(largest).sqrt();
                largest.conj().map(|part| part / length)
            }
        };
        self.multiply(j, phase);
        if vectors.is_complex() {
            team.each(team.range(0, rows), |i| {
                let entry = vectors.get(i, j);
                vectors.set(i, j, entry.or(place.get().eq(i), entry.re.into()));
            });
        }
        phase
    }

    /// Multiplies column j, whose zeros come out positive. One lane does this alone.
    pub(super) fn multiply(&self, j: Index<'k>, factor: Entry<'k, T>) {
        let Self { team, vectors, rows, .. } = *self;
        team.each(team.range(0, rows), |i| {
            let entry = vectors.get(i, j);
            vectors.set(i, j, entry.map(|_| team.k.real(0.0)).plus_product(entry, factor));
        });
    }

    fn each_row(&self, body: impl Fn(Index<'k>)) {
        let team = self.team;
        team.k.when(self.is_wanted, || team.share(team.range(0, self.rows), body));
    }
}

/// [`Basis::exchange`] within row i of a matrix.
pub(super) fn exchange<'k, T: Real>(
    team: &Team<'k>,
    matrix: Entries<'k, T>,
    i: Index<'k>,
    [j, other, end]: [Index<'k>; 3],
) {
    let swap = |column: Index<'k>, condition| {
        let (x, y) = (matrix.get(i, j), matrix.get(i, column));
        matrix.set(i, column, y.or(condition, x));
        matrix.set(i, j, x.or(condition, y));
    };
    if team.loops == Loops::UNROLLED {
        // Registers cannot be indexed.
        team.each(j + 1..end, |column| swap(column, other.eq(column)));
    } else {
        swap(other, team.k.constant(true));
    }
}
