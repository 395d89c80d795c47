//! Solves a block-tridiagonal system by block-Jacobi iteration in one launch, and checks the
//! result against a direct solve. The kernel is in build/jacobi.rs.

use anyhow::{Context, Result, ensure};
use lanesolve::Solver;
use lanesolve::runtime::abi::Bundle;
use lanesolve::runtime::{Arg, Buffer, Choice, Function, GridState, include_bundle};

static KERNELS: &Bundle = include_bundle!("jacobi");

/// Few enough to be resident on any device, a CPU with one core included.
const BLOCKS: u32 = 4;
const TOLERANCE: f64 = 1e-12;
const STEP_LIMIT: i32 = 100;

/// `rows` block rows. Each has three row-major blocks of n x n, and n entries of `b`.
struct Problem {
    n: usize,
    rows: usize,
    /// Below, on and above the diagonal.
    blocks: [Vec<f64>; 3],
    b: Vec<f64>,
}

impl Problem {
    /// The diagonal blocks outweigh the coupling, so the iteration converges. Their large entries
    /// lie on the antidiagonal, so they need pivoting.
    fn new(n: usize, rows: usize) -> Self {
        let noise = |seed: usize| (seed * seed % 1009) as f64 / 504.0 - 1.0;
        let blocks = [0, 1, 2].map(|side| {
            let is_large = |at: usize| side == 1 && at / n % n + at % n == n - 1;
            let entry = |at| noise(3 * at + side) + if is_large(at) { 20.0 } else { 0.0 };
            (0..rows * n * n).map(entry).collect()
        });
        Self { n, rows, blocks, b: (0..rows * n).map(noise).collect() }
    }

    fn iterate(&self, function: &Function) -> Result<Vec<f64>> {
        let (device, stream) = (function.device(), function.device().stream()?);
        let upload = |values: &[f64]| -> Result<Buffer<f64>> {
            let mut buffer = device.buffer(values.len())?;
            stream.upload(values, &mut buffer)?;
            Ok(buffer)
        };
        let mut solution = vec![0.0; self.b.len()];
        let [lower, diagonal, upper] = self.blocks.each_ref().map(|blocks| upload(blocks));
        let (lower, diagonal, upper, b) = (lower?, diagonal?, upper?, upload(&self.b)?);
        let (x, report) = (upload(&solution)?, device.buffer::<f64>(2)?);

        let mut grid = GridState::new(&stream, function, BLOCKS)?;
        let settings = [Arg::value(TOLERANCE), Arg::value(STEP_LIMIT)];
        let inputs = [&lower, &diagonal, &upper, &b].map(Arg::read);
        let args = [&settings[..], &inputs, &[Arg::write(&x), Arg::write(&report)]].concat();
        // SAFETY: each buffer has what the block rows of this grid read and write.
        unsafe { stream.launch_cooperative(&mut grid, &args)? };

        let mut reported = [0.0; 2];
        stream.download(&report, &mut reported)?;
        let [steps, residual] = reported;
        println!("{steps} steps left a residual of {residual:e}");
        ensure!(residual <= TOLERANCE, "the iteration did not converge");
        stream.download(&x, &mut solution)?;
        Ok(solution)
    }

    /// Solves it as one dense system.
    fn solve_directly(&self) -> Result<Vec<f64>> {
        let (n, order) = (self.n, self.rows * self.n);
        let entry = |i: usize, j: usize| {
            let blocks = (j / n + 1).checked_sub(i / n).and_then(|side| self.blocks.get(side));
            blocks.map_or(0.0, |blocks| blocks[i * n + j % n])
        };
        let a: Vec<f64> = (0..order * order).map(|at| entry(at / order, at % order)).collect();
        let (mut x, mut status) = (vec![0.0; order], [0]);
        Solver::with_device(order, &lanesolve::Device::host())?.solve(
            &a,
            &self.b,
            &mut x,
            &mut status,
        )?;
        ensure!(status == [0], "the direct solve failed");
        Ok(x)
    }
}

fn main() -> Result<()> {
    let device = Choice::new(std::env::args().nth(1).as_deref(), KERNELS)?.device;
    let function = device.function_named(KERNELS, "block_jacobi")?;
    let tag = |name| function.kernel().tag(name).context("the kernel lacks a tag");
    let problem = Problem::new(tag("n")? as usize, (BLOCKS * tag("rows")?) as usize);
    eprintln!("{} block rows of order {} on {}", problem.rows, problem.n, device.facts());

    let (iterated, direct) = (problem.iterate(&function)?, problem.solve_directly()?);
    let difference =
        iterated.iter().zip(direct).map(|(x, y)| (x - y) * (x - y)).sum::<f64>().sqrt();
    println!("the direct solution differs by {difference:e}");
    ensure!(difference <= TOLERANCE, "the two solutions disagree");
    Ok(())
}
