//! Times a masked solve over a plain one, on one CPU thread: `cargo bench --bench mask`.

use std::time::Instant;

use anyhow::{Result, ensure};
use fastrand::Rng;
use lanesolve::{Layout, Options, Scalar, Solver, View, ViewMut};

const N: usize = 7;
const ROUNDS: usize = 9;

/// The chance that a system is active.
const SHARES: [f64; 5] = [1.0, 0.9, 0.5, 0.1, 0.01];

/// Where a call finds its systems.
#[derive(Clone, Copy)]
struct Setting {
    name: &'static str,
    batch: usize,
    /// The calls of one turn. Each has a mask of its own, which no branch predictor knows.
    calls: usize,
    /// Whether the active systems are written just before the turn, as a Newton loop does.
    is_assembled: bool,
    arrange: fn(Layout) -> Layout,
}

const COLD: Setting = Setting {
    name: "500,000 systems, cold",
    batch: 500_000,
    calls: 1,
    is_assembled: false,
    arrange: |packed| packed,
};

const SETTINGS: [Setting; 4] = [
    Setting { name: "512 systems, in cache", batch: 512, calls: 400, ..COLD },
    Setting { name: "200,000 systems, just assembled", batch: 200_000, is_assembled: true, ..COLD },
    COLD,
    Setting { name: "the same, as a struct of arrays", arrange: Layout::struct_of_arrays, ..COLD },
];

fn main() -> Result<()> {
    println!("| Active |{}", SHARES.map(|share| format!(" {}% |", 100.0 * share)).concat());
    println!("|---|{}", "--:|".repeat(SHARES.len()));
    let row = |scalar, setting: Setting, ratios: [f64; SHARES.len()]| {
        let cells = ratios.map(|ratio| format!(" {ratio:.2} |"));
        println!("| {scalar}: {} |{}", setting.name, cells.concat());
    };
    SETTINGS.into_iter().try_for_each(|it| ratios::<f64>(it).map(|all| row("f64", it, all)))?;
    SETTINGS.into_iter().try_for_each(|it| ratios::<f32>(it).map(|all| row("f32", it, all)))
}

/// For each share, the median over the rounds of its time over that without a mask.
fn ratios<T: Scalar + From<f32>>(setting: Setting) -> Result<[f64; SHARES.len()]> {
    let (Setting { batch, calls, .. }, mut rng) = (setting, Rng::with_seed(1));
    let mut draw = |len| Vec::from_iter((0..len).map(|_| T::from(2.0 * rng.f32() - 1.0)));
    let [mut a, mut b, mut x] = [N * N, N, N].map(|len| draw(batch * len));
    let systems = batch * calls;
    let masks =
        SHARES.map(|share| Vec::from_iter((0..systems).map(|_| i32::from(rng.f64() < share))));
    let [matrices, vectors] = [N, 1].map(|it| (setting.arrange)(Layout::new(batch, N, it)));
    let (mut x, mut status) = (ViewMut::new(&mut x, vectors)?, vec![0; systems]);
    let solver = Solver::<T>::with_options(N, &Options::new().device("host").threads(1))?;

    let mut seconds = |mask: Option<&[i32]>| {
        let is_active = |system: usize| mask.is_none_or(|mask| mask[system] != 0);
        for system in (0..batch).filter(|&it| setting.is_assembled && is_active(it)) {
            a[system * N * N..][..N * N].reverse();
            b[system * N..][..N].reverse();
        }
        let (a, b) = (View::new(&a, matrices)?, View::new(&b, vectors)?);
        status.fill(-9);
        let start = Instant::now();
        for (at, status) in (0..).step_by(batch).zip(status.chunks_mut(batch)) {
            match mask {
                Some(mask) => solver.masked(&mask[at..][..batch]).solve(a, b, &mut x, status)?,
                None => solver.solve(a, b, &mut x, status)?,
            }
        }
        let elapsed = start.elapsed().as_secs_f64();
        ensure!((0..systems).all(|it| (status[it] != -9) == is_active(it)), "a mask was ignored");
        Ok(elapsed)
    };
    let mut all = SHARES.map(|_| Vec::new());
    for _ in 0..ROUNDS {
        for (mask, ratios) in masks.iter().zip(&mut all) {
            // The plain call also drives the active systems of the last round out of the cache.
            let plain = seconds(None)?;
            ratios.push(seconds(Some(mask))? / plain);
        }
    }
    all.iter_mut().for_each(|ratios| ratios.sort_by(f64::total_cmp));
    Ok(all.map(|ratios| ratios[ROUNDS / 2]))
}
