//! A contest in any operation of the table, against rivals in C++. Every contestant gets the same
//! packed, column-major systems, out of cache. `cpp/rivalry.h` is the other side.

use std::ffi::c_void;
use std::hint::black_box;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use lanesolve::internals::ops::{Dims, Flags, Op, Operand, Role, Scalar};
use lanesolve::internals::{AnySolver, AnyView};
use lanesolve::{Complex, Layout, ViewMut};

use crate::Real;
use crate::bench::{Bench, Lead};
use crate::contest::{Turn, take_turns};
use crate::report::Bound::AtLeast;
use crate::report::{Check, Row};

/// A turn works on about this many bytes, or fewer if it would take longer than [`TURN_FLOPS`].
const TURN_BYTES: usize = 2 << 20;
const TURN_FLOPS: u64 = 20_000_000;

pub struct Rivalry {
    pub op: Op,
    pub is_complex: bool,
    /// The file in `cpp`, and the name and the export of each rival in it. faer is in the crate
    /// that is named after the file instead.
    pub rivals: (&'static str, &'static [(&'static str, &'static str)]),
    /// A part of entry (i, j) of an input, given a random number from -1 to 1. It is asked for the
    /// real part and for the imaginary part alike.
    pub entry: fn(Role, Dims, [usize; 2], f64) -> f64,
    /// The output on which every rival must agree with us.
    pub compared: Role,
}

/// The operands of a rival's call, by their roles.
#[repr(C)]
pub struct Work {
    pub m: usize,
    pub n: usize,
    pub systems: usize,
    pub operands: [*mut c_void; Role::ALL.len()],
}

pub type Rival = unsafe extern "C" fn(&Work);

#[derive(Clone, Copy)]
enum Way {
    Ours,
    Rival(Rival),
    MemoryPass,
}

/// One operand of all the systems. Words keep it aligned for any type.
struct Pool {
    operand: &'static Operand,
    system_bytes: usize,
    words: Vec<u64>,
}

impl Pool {
    /// The operand of `systems` systems from the `first`, which are both multiples of 2.
    fn part<E>(&mut self, first: usize, systems: usize) -> &mut [E] {
        let words =
            &mut self.words[first * self.system_bytes / 8..][..systems * self.system_bytes / 8];
        // SAFETY: it is only asked for numbers, which any bits are.
        unsafe { words.align_to_mut().1 }
    }

    fn view(
        &mut self,
        scalar: Scalar,
        dims: Dims,
        first: usize,
        systems: usize,
    ) -> Result<AnyView<'_>> {
        let [_, rows, columns] = self.operand.shape(systems, dims);
        let layout = Layout::new(systems, rows, columns).column_major();
        Ok(match self.operand.scalar(scalar) {
            None => ViewMut::<i32>::new(self.part(first, systems), layout)?.into(),
            Some(Scalar::F32) => ViewMut::<f32>::new(self.part(first, systems), layout)?.into(),
            Some(Scalar::F64) => ViewMut::<f64>::new(self.part(first, systems), layout)?.into(),
            Some(Scalar::C32) => {
                ViewMut::<Complex<f32>>::new(self.part(first, systems), layout)?.into()
            }
            Some(Scalar::C64) => {
                ViewMut::<Complex<f64>>::new(self.part(first, systems), layout)?.into()
            }
        })
    }
}

impl Rivalry {
    /// The times of us, the rivals and a memory pass, and our lead over the fastest rival.
    pub fn row<T: Real>(&self, bench: &Bench<T>, dims: Dims, target: Lead) -> Result<Row> {
        let scalar = Scalar::of_parts::<T>(self.is_complex);
        let solver = AnySolver::with_kernel(scalar, dims, &bench.device, None)?;
        let ways = self.ways(bench, scalar, dims)?;

        let bytes_of = |it: &Operand| {
            it.shape(1, dims).iter().product::<usize>() * it.entry_bytes(scalar) as usize
        };
        let bytes: usize = self.op.operands().iter().map(bytes_of).sum();
        let affordable = (TURN_FLOPS / self.op.flops(dims).max(1)) as usize;
        let systems = (TURN_BYTES / bytes).min(affordable).max(1).next_multiple_of(16);
        let turns = ((usize::from(bench.options.pool) << 20) / (systems * bytes)).max(1);
        let pool = |operand| self.pool::<T>(operand, bytes_of(operand), dims, systems, turns);
        let mut pools = Vec::from_iter(self.op.operands().iter().map(pool));
        let compared = pools.iter().position(|it| it.operand.role == self.compared);
        let compared = compared.context("the operation lacks the output to compare")?;

        let (mut turn, mut expected) = (0, Vec::<T>::new());
        let scores = take_turns(&ways, bench.rounds(), |&way| {
            turn += 1;
            let (first, start) = (turn % turns * systems, Instant::now());
            match way {
                Way::Ours => {
                    let views =
                        pools.iter_mut().map(|it| it.view(scalar, dims, first, systems).map(Some));
                    let views = views.collect::<Result<Vec<_>>>()?;
                    solver.run(self.op, Flags::empty(), 0.0, &views, None)?;
                }
                Way::Rival(rival) => call(rival, &mut pools, dims, first, systems),
                Way::MemoryPass => memory_pass(&mut pools, first, systems),
            }
            let nanoseconds = start.elapsed().as_secs_f64() * 1e9 / systems as f64;
            if !matches!(way, Way::MemoryPass) {
                // Every turn has the same systems, and ours comes first.
                let found = pools[compared].part::<T>(first, systems);
                if expected.is_empty() {
                    expected = found.to_vec();
                }
                expect_close(found, &expected)?;
                found.fill(T::nearest(f64::NAN));
            }
            Ok(Turn { nanoseconds, error: None })
        })?;

        let [ours, rivals @ .., pass] = &scores[..] else { unreachable!("these are the ways") };
        let check = Check::new("Speed-up", ours.lead(rivals), AtLeast(target.times))
            .or_near_memory(ours.over(pass), target.passes);
        Ok(Row::new(dims.n, &scores, vec![check]))
    }

    fn ways<T>(
        &self,
        bench: &Bench<T>,
        scalar: Scalar,
        dims: Dims,
    ) -> Result<Vec<(&'static str, Way)>> {
        let mut ways = vec![("lanesolve", Way::Ours)];
        for &(name, export) in self.rivals.1 {
            let library = match name {
                "faer" => bench.peers.rust(self.rivals.0)?,
                _ => bench.peers.cpp(self.rivals.0, &["eigen3", "openblas"])?,
            };
            // SAFETY: `RIVAL` in rivalry.h gives an export this type.
            let find: extern "C" fn(u32, usize, usize) -> Option<Rival> =
                unsafe { library.export(export) }?;
            let rival = find(scalar as u32, dims.m, dims.n);
            ways.push((
                name,
                Way::Rival(rival.with_context(|| format!("{export} lacks {dims:?}"))?),
            ));
        }
        ways.push(("Memory pass", Way::MemoryPass));
        Ok(ways)
    }

    /// An operand that has the same `systems` for each of the `turns`.
    fn pool<T: Real>(
        &self,
        operand: &'static Operand,
        system_bytes: usize,
        dims: Dims,
        systems: usize,
        turns: usize,
    ) -> Pool {
        let mut pool = Pool { operand, system_bytes, words: vec![1; systems * system_bytes / 8] };
        if !operand.is_output() {
            let [_, rows, columns] = operand.shape(1, dims);
            let parts = system_bytes / size_of::<T>() / (rows * columns);
            let mut rng = fastrand::Rng::with_seed(operand.role as u64);
            for (at, value) in pool.part::<T>(0, systems).iter_mut().enumerate() {
                let place = [at / parts % rows, at / parts / rows % columns];
                *value = T::nearest((self.entry)(operand.role, dims, place, 2.0 * rng.f64() - 1.0));
            }
        }
        Pool { words: pool.words.repeat(turns), ..pool }
    }
}

fn call(rival: Rival, pools: &mut [Pool], Dims { m, n, .. }: Dims, first: usize, systems: usize) {
    let mut work = Work { m, n, systems, operands: [std::ptr::null_mut(); Role::ALL.len()] };
    for pool in pools {
        let role = pool.operand.role;
        work.operands[role as usize] = pool.part::<u64>(first, systems).as_mut_ptr().cast();
    }
    // SAFETY: each operand of the operation has that many systems.
    unsafe { rival(&work) }
}

/// Reads every input and writes every output, a few systems at a time as a solver would.
fn memory_pass(pools: &mut [Pool], first: usize, systems: usize) {
    for first in (first..first + systems).step_by(16) {
        let mut sum = 0;
        for pool in &mut *pools {
            match (pool.operand.is_output(), pool.part::<u64>(first, 16)) {
                (true, words) => words.fill(black_box(sum)),
                (false, words) => sum = words.iter().fold(sum, |sum, word| sum ^ word),
            }
        }
    }
}

/// Most entries must agree to half their digits. A random batch has a few ill-conditioned systems.
fn expect_close<T: Real>(found: &[T], expected: &[T]) -> Result<()> {
    let is_close = |&(&a, &b): &(&T, &T)| {
        let (a, b): (f64, f64) = (a.into(), b.into());
        (a - b).abs() <= T::EPSILON.sqrt() * b.abs().max(1.0)
    };
    let close = found.iter().zip(expected).filter(is_close).count();
    ensure!(close * 100 >= found.len() * 99, "only {close} of {} entries agree", found.len());
    Ok(())
}
