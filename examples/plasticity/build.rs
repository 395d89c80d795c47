//! The fused kernel: each lane assembles, factors and solves until its own point has converged.
//! README.md states the equations, in the same letters.

#[path = "src/material.rs"]
mod material;

use std::array::from_fn;

use lanesolve_kernels::{Lu, Schedule, Vector};
use lanesolve_llvm::{Block, Builder, Kernel, Value, Var};
use material::{BULK, INITIAL_YIELD, RATE, SATURATION, TWO_MU};

/// The unknowns: six elastic strains, and then Δp.
const N: usize = 7;
const TOLERANCE: f64 = 1e-14;
const MAX_ITERATIONS: i32 = 20;

type Real<'k> = Value<'k, f64>;
type Tensor<'k> = [Real<'k>; 6];

fn main() -> Result<(), lanesolve_llvm::Error> {
    println!("cargo::rerun-if-changed=build.rs");
    let kernel = Kernel::new("update", Block::vector::<f64>(64), update);
    lanesolve_llvm::embed("plasticity", |_| vec![kernel.clone()])
}

fn update(k: &Builder) {
    let (count, point) = (k.param::<i64>("count"), k.grid_lane());
    let array = |name, len: i64| k.pointer::<f64>(name).at(point * len);
    let (strain, p0, stress, p) =
        (array("strain", 6), array("p0", 1), array("stress", 6), array("p", 1));
    let iterations = k.pointer::<i32>("iterations").at(point);

    k.when(point.lt(count), || {
        let (trial, p0): (Tensor<'_>, _) = (from_fn(|i| strain.at(i as i32).load()), p0.load());
        let unknowns = from_fn(|i| k.var(if i < 6 { trial[i] } else { k.constant(0.0) }));
        // The loop's test and its body both ask for this, and LLVM computes it once.
        let state = || State::new(trial, p0, unknowns.map(Var::get));
        let (steps, status) = (k.var(0), k.var(0));
        let is_done = || {
            let residual = state().residual;
            let is_small = residual.map(|entry| entry.abs().le(TOLERANCE));
            let is_elastic = steps.get().eq(0) & residual[6].le(TOLERANCE);
            is_elastic | is_small.into_iter().fold(k.constant(true), |all, it| all & it)
        };
        let converged = k.var(false);
        let goes_on = || {
            converged.set(status.get().eq(0) & is_done());
            !converged.get() & status.get().eq(0) & steps.get().lt(MAX_ITERATIONS)
        };
        k.repeat_while(goes_on, || {
            let lu = Lu::alone(k, Schedule::in_registers(N as u32, N as u32), N as i32);
            let (state, delta) = (state(), Vector::new(k.private(N as u32), 1));
            for i in 0..N {
                (0..N).for_each(|j| lu.matrix().set(i as i32, j as i32, state.jacobian(i, j)));
                delta.set(i as i32, state.residual[i]);
            }
            status.set(lu.factor().substitute(delta));
            (0..).zip(unknowns).for_each(|(i, it)| it.set(it.get() - delta.get(i)));
            steps.set(steps.get() + 1);
        });
        stress.store_run(&state().stress);
        p.store(p0 + unknowns[6].get());
        iterations.store(converged.get().select(steps.get(), -1));
    });
}

/// What follows from one guess of the unknowns.
struct State<'k> {
    stress: Tensor<'k>,
    residual: [Real<'k>; N],
    /// n, the direction of plastic flow.
    normal: Tensor<'k>,
    /// 2μ Δp / q.
    curvature: Real<'k>,
    /// R' / 2μ.
    hardening: Real<'k>,
}

impl<'k> State<'k> {
    fn new(trial: Tensor<'k>, p0: Real<'k>, [elastic @ .., dp]: [Real<'k>; N]) -> Self {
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
            residual: from_fn(|i| if i < 6 { flow(i) } else { overstress * (1.0 / TWO_MU) }),
            normal,
            curvature: TWO_MU * dp / q,
            hardening: unsaturated * (RATE / TWO_MU),
        }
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
