//! The fused kernel: each lane assembles, factors and solves until its own point has converged.
//! README.md states the equations, in the same letters.

#[path = "src/material.rs"]
mod material;

use std::array::from_fn;

use lanesolve_kernels::{Lu, Schedule, Vector};
use lanesolve_llvm::{Block, Builder, Kernel, Ptr, Value, Var};
use material::{BULK, INITIAL_YIELD, RATE, SATURATION, TWO_MU};

/// The unknowns: six elastic strains, and then Δp.
const N: usize = 7;
const TOLERANCE: f64 = 1e-14;
const MAX_ITERATIONS: i32 = 20;

type Real<'k> = Value<'k, f64>;
type Tensor<'k> = [Real<'k>; 6];

fn main() -> Result<(), lanesolve_llvm::Error> {
    println!("cargo::rerun-if-changed=build.rs");
    lanesolve_llvm::embed("plasticity", |target| {
        // A GPU needs many lanes to be busy, so each gets one point.
        let points_per_lane = if target.warp_lanes().is_some() { 1 } else { u64::BITS };
        let block = Block::vector::<f64>(64);
        let kernel = Kernel::new("update", block, move |k| update(k, points_per_lane.into()));
        vec![kernel.tag("points", points_per_lane * block.lanes(target))]
    })
}

/// The lanes of a CPU vector wait for the slowest of them. So each lane first settles its elastic
/// points and notes the others, and no lane idles through a Newton loop for an elastic point.
fn update(k: &Builder, points_per_lane: i64) {
    let (count, arrays) = (k.param::<i64>("count"), Point::params(k));
    let lanes = i64::from(k.block_lanes());
    let first = k.block().cast::<i64>() * (lanes * points_per_lane) + k.lane().cast::<i64>();
    let index = |j| first + k.constant(lanes) * j;

    // Bit j stands for this lane's point j.
    let plastic = k.var(0u64);
    k.repeat(0, points_per_lane, 1, |j| {
        k.when(index(j).lt(count), || {
            let (point, given) = (arrays.at(index(j)), arrays.at(index(j)).load());
            let state = State::new(given, given.first_guess());
            point.store(&state, k.constant(0));
            let is_plastic = !state.residual[6].le(TOLERANCE);
            plastic.set(plastic.get() | is_plastic.select(k.constant(1) << j.cast::<u64>(), 0));
        });
    });
    k.repeat_while(
        || plastic.get().ne(0),
        || {
            newton(k, arrays.at(index(plastic.get().lowest_one().cast())));
            plastic.set(plastic.get() & (plastic.get() - 1));
        },
    );
}

/// Assembles, factors and solves until the point has converged or failed.
fn newton<'k>(k: &'k Builder, point: Point<'k>) {
    let given = point.load();
    let unknowns = given.first_guess().map(|guess| k.var(guess));
    // The loop's test and its body both ask for this, and LLVM computes it once.
    let state = || State::new(given, unknowns.map(Var::get));
    let (iterations, status) = (k.var(0), k.var(0));
    let goes_on =
        || !state().has_converged() & status.get().eq(0) & iterations.get().lt(MAX_ITERATIONS);
    k.repeat_while(goes_on, || {
        let lu = Lu::alone(k, Schedule::in_registers(N as u32, N as u32), N as i32);
        let (state, delta) = (state(), Vector::new(k.private(N as u32), 1));
        for i in 0..N {
            (0..N).for_each(|j| lu.matrix().set(i as i32, j as i32, state.jacobian(i, j)));
            delta.set(i as i32, state.residual[i]);
        }
        status.set(lu.solve(delta));
        (0..).zip(unknowns).for_each(|(i, it)| it.set(it.get() - delta.get(i)));
        iterations.set(iterations.get() + 1);
    });
    let state = state();
    point.store(&state, (state.has_converged() & status.get().eq(0)).select(iterations.get(), -1));
}

/// Where a point's inputs and results lie.
#[derive(Clone, Copy)]
struct Point<'k> {
    strain: Ptr<'k, f64>,
    p0: Ptr<'k, f64>,
    stress: Ptr<'k, f64>,
    p: Ptr<'k, f64>,
    iterations: Ptr<'k, i32>,
}

impl<'k> Point<'k> {
    /// The first point, from the kernel's parameters.
    fn params(k: &'k Builder) -> Self {
        let [strain, p0, stress, p] = ["strain", "p0", "stress", "p"].map(|name| k.pointer(name));
        Self { strain, p0, stress, p, iterations: k.pointer("iterations") }
    }

    fn at(self, index: Value<'k, i64>) -> Self {
        let [strain, stress] = [self.strain, self.stress].map(|it| it.at(index * 6));
        let [p0, p] = [self.p0, self.p].map(|it| it.at(index));
        Self { strain, p0, stress, p, iterations: self.iterations.at(index) }
    }

    fn load(self) -> Given<'k> {
        Given { trial: from_fn(|i| self.strain.at(i as i32).load()), p0: self.p0.load() }
    }

    fn store(self, state: &State<'k>, iterations: Value<'k, i32>) {
        self.stress.store_run(&state.stress);
        self.p.store(state.p);
        self.iterations.store(iterations);
    }
}

/// e and p₀.
#[derive(Clone, Copy)]
struct Given<'k> {
    trial: Tensor<'k>,
    p0: Real<'k>,
}

impl<'k> Given<'k> {
    fn first_guess(self) -> [Real<'k>; N] {
        from_fn(|i| if i < 6 { self.trial[i] } else { self.p0.builder().constant(0.0) })
    }
}

/// What follows from one guess of the unknowns.
struct State<'k> {
    stress: Tensor<'k>,
    p: Real<'k>,
    residual: [Real<'k>; N],
    /// n, the direction of plastic flow.
    normal: Tensor<'k>,
    /// 2μ Δp / q.
    curvature: Real<'k>,
    /// R' / 2μ.
    hardening: Real<'k>,
}

impl<'k> State<'k> {
    fn new(Given { trial, p0 }: Given<'k>, [elastic @ .., dp]: [Real<'k>; N]) -> Self {
        let trace = elastic[0] + elastic[1] + elastic[2];
        let add_to_diagonal =
            |it: Tensor<'k>, term| from_fn(|i| if i < 3 { it[i] + term } else { it[i] });
        let s: Tensor<'k> = add_to_diagonal(elastic, trace * (-1.0 / 3.0)).map(|it| it * TWO_MU);
        let q = (1.5 * s[1..].iter().fold(s[0] * s[0], |sum, &it| it.fma(it, sum))).sqrt();
        let normal = s.map(|it| it * (1.5 / q));

        let unsaturated = SATURATION * (-RATE * (p0 + dp)).exp();
        let overstress = q - (INITIAL_YIELD + SATURATION - unsaturated);
        let flow = |i: usize| dp.fma(normal[i], elastic[i] - trial[i]);
        Self {
            stress: add_to_diagonal(s, trace * BULK),
            p: p0 + dp,
            residual: from_fn(|i| if i < 6 { flow(i) } else { overstress * (1.0 / TWO_MU) }),
            normal,
            curvature: TWO_MU * dp / q,
            hardening: unsaturated * (RATE / TWO_MU),
        }
    }

    fn has_converged(&self) -> Value<'k, bool> {
        let [first, rest @ ..] = self.residual.map(|entry| entry.abs().le(TOLERANCE));
        rest.into_iter().fold(first, |all, is_small| all & is_small)
    }

    fn jacobian(&self, i: usize, j: usize) -> Real<'k> {
        match (i.min(j), i.max(j)) {
            (6, 6) => -self.hardening,
            (i, 6) => self.normal[i],
            (i, j) => {
                let identity = f64::from(i == j);
                let deviator = identity - f64::from(j < 3) / 3.0;
                self.curvature.fma((-self.normal[i]).fma(self.normal[j], 1.5 * deviator), identity)
            }
        }
    }
}
