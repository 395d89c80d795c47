//! The data and the arguments of a launch: a few full blocks of random systems.

use std::ops::Range;

use lanesolve_ops::{Method, Operand, Param, Role, Scalar, Stride};

use super::case::{Case, Choice, Layout};

/// The alignment of a driver's allocation.
const ALIGNMENT: usize = 256;

pub(super) struct Batch<'a> {
    case: Case,
    choice: &'a Choice,
    pub(super) blocks: u32,
    /// Every operand, and then the scratch memory.
    pub(super) memory: Vec<u8>,
    places: Vec<(&'static Operand, Range<usize>)>,
    scratch: usize,
}

impl<'a> Batch<'a> {
    pub(super) fn new(case: Case, choice: &'a Choice) -> Self {
        // Several blocks give a fair share of the rare paths. A large system has enough steps itself.
        let blocks = (128 / case.n).clamp(1, 4);
        let mut batch =
            Self { case, choice, blocks, memory: Vec::new(), places: Vec::new(), scratch: 0 };
        let mut rng = fastrand::Rng::with_seed(1);
        for operand in case.op.operands() {
            let [systems, rows, columns] = operand.shape(batch.systems(), case.dims());
            let [system, row, column] = batch.strides(operand);
            let mut entries = vec![Vec::new(); systems * rows * columns];
            for at in 0..entries.len() {
                let (s, i, j) = (at / columns / rows, at / columns % rows, at % columns);
                entries[s * system + i * row + j * column] = entry(case, operand, (i, j), &mut rng);
            }
            let place = batch.append(&entries.concat());
            batch.places.push((operand, place));
        }
        let scratch_bytes =
            blocks as usize * choice.key.for_size(case.op.limits(), case.dims()).scratch_bytes();
        batch.scratch = batch.append(&vec![0; scratch_bytes]).start;
        batch
    }

    fn append(&mut self, bytes: &[u8]) -> Range<usize> {
        let start = self.memory.len().next_multiple_of(ALIGNMENT);
        self.memory.resize(start, 0);
        self.memory.extend(bytes);
        start..self.memory.len()
    }

    pub(super) fn systems(&self) -> usize {
        (self.blocks * self.choice.key.systems) as usize
    }

    /// The bytes for each system of the operands in these roles.
    pub(super) fn bytes_per_system(&self, counts: impl Fn(Role) -> bool) -> f64 {
        let places = self.places.iter().filter(|(operand, _)| counts(operand.role));
        places.map(|(_, place)| place.len()).sum::<usize>() as f64 / self.systems() as f64
    }

    /// The distances between systems, rows and columns. Pivots are packed unless the batch is a
    /// struct of arrays.
    fn strides(&self, operand: &Operand) -> [usize; 3] {
        let [systems, rows, columns] = operand.shape(self.systems(), self.case.dims());
        match self.case.layout {
            Layout::Soa => [1, systems * columns, systems],
            Layout::Columns if !operand.role.is_integer() => [rows * columns, 1, rows],
            _ => [rows * columns, columns, 1],
        }
    }

    /// The packed arguments, for the memory at `address`.
    pub(super) fn arguments(&self, address: u64) -> Vec<u8> {
        let place = |role| self.places.iter().find(|(operand, _)| operand.role == role);
        let (word, long) = (|it: u32| (u64::from(it), 4), |it: usize| (it as u64, 8));
        let mut bytes = Vec::new();
        for param in Param::of_batch_kernel() {
            let (value, size) = match param {
                Param::Op => word(self.choice.op.code()),
                Param::Options => word(self.case.flags.bits()),
                Param::First => long(0),
                Param::End => long(self.systems()),
                Param::Tolerance => long(0),
                Param::M => word(self.case.dims().m as u32),
                Param::N => word(self.case.n),
                Param::Lower => word(self.case.dims().lower as u32),
                Param::Nrhs => long(self.case.dims().nrhs),
                Param::Data(role) => {
                    long(place(role).map_or(0, |it| address as usize + it.1.start))
                }
                Param::Shift(_) => word(Param::UNTILED),
                Param::Stride(role, stride) => {
                    let [system, row, column] =
                        place(role).map_or([0, 0, 1], |it| self.strides(it.0));
                    long(match stride {
                        Stride::Tile => 0,
                        Stride::System => system,
                        Stride::Row => row,
                        Stride::Column => column,
                    })
                }
                Param::Scratch => long(address as usize + self.scratch),
                Param::List => long(0),
            };
            bytes.resize(bytes.len().next_multiple_of(size), 0);
            bytes.extend(&value.to_le_bytes()[..size]);
        }
        bytes
    }

    /// The name of an operand that has different values in two copies of the memory.
    pub(super) fn difference(&self, copies: [&[u8]; 2]) -> Option<&'static str> {
        let differs = |(operand, place): &&(&Operand, Range<usize>)| {
            let [a, b] = copies.map(|copy| &copy[place.clone()]);
            if operand.role.is_integer() {
                return a != b;
            }
            let size = self.case.scalar.real().bytes() as usize;
            a.chunks(size).zip(b.chunks(size)).any(|(a, b)| a != b && !(is_nan(a) && is_nan(b)))
        };
        self.places.iter().find(differs).map(|(operand, _)| operand.name)
    }
}

/// The bytes of a random entry.
fn entry(
    case: Case,
    operand: &Operand,
    (i, j): (usize, usize),
    rng: &mut fastrand::Rng,
) -> Vec<u8> {
    if operand.role.is_integer() {
        let last = if case.op.limits().is_band() { i as u32 + 1 } else { case.n };
        return rng.u32(i as u32 + 1..=last).to_le_bytes().into();
    }
    let mut value = if case.has_ties { rng.i32(-4..=4).into() } else { 2.0 * rng.f64() - 1.0 };
    // Random triangular factors would make the solution overflow, and a random matrix is not definite.
    if operand.is_factored || (operand.role == Role::A && case.op.method() == Method::Cholesky) {
        value = f64::from(u8::from(i == j)) + value / f64::from(8 * case.n);
    }
    let bytes = |part: f64| match case.scalar.real() {
        Scalar::F32 => (part as f32).to_le_bytes().to_vec(),
        _ => part.to_le_bytes().to_vec(),
    };
    let is_complex = operand.scalar(case.scalar).is_some_and(Scalar::is_complex);
    let imaginary = is_complex.then(|| value * (rng.f64() - 0.5));
    [value].into_iter().chain(imaginary).flat_map(bytes).collect()
}

fn is_nan(bytes: &[u8]) -> bool {
    bytes.try_into().is_ok_and(|it| f32::from_le_bytes(it).is_nan())
        || bytes.try_into().is_ok_and(|it| f64::from_le_bytes(it).is_nan())
}

#[cfg(test)]
mod tests {
    use lanesolve_kernels::internals::Sizes;
    use lanesolve_ops::Op;

    use super::*;
    use crate::nvidia::shipped_image;

    #[test]
    fn a_changed_bit_is_found_and_the_status_is_not_credited() {
        let case = Case::new(Op::Solve, Scalar::F64, 3, Layout::Columns);
        let choice = case.choose(shipped_image(90), &Sizes::default()).unwrap();
        assert_eq!(choice.op, Op::SolveOne);
        let batch = Batch::new(case, &choice);
        assert_eq!(batch.bytes_per_system(|role| role != Role::Status), 8.0 * 15.0);
        assert_eq!(batch.difference([&batch.memory; 2]), None);
        for (operand, place) in &batch.places {
            let mut changed = batch.memory.clone();
            changed[place.start] ^= 1;
            assert_eq!(batch.difference([&batch.memory, &changed]), Some(operand.name));
        }
    }
}
