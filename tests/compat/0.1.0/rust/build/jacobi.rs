//! The kernel: block-Jacobi iteration for `lower[r] x[r-1] + diagonal[r] x[r] + upper[r] x[r+1] =
//! b[r]`, with a lane group for each block row r.

use lanesolve_kernels::{Lu, Matrix, Schedule, Vector};
use lanesolve_llvm::{Barrier, Block, Builder, Kernel, LaneGroup, Member, Ptr};

/// The order of a block of the matrix.
const N: i32 = 6;
/// The lanes of a group.
const LANES: i32 = 2;
/// The groups of a block of the launch.
const GROUPS: i32 = 4;

pub fn embed() -> Result<(), lanesolve_llvm::Error> {
    let kernel = Kernel::new("block_jacobi", Block::team((GROUPS * LANES) as u32), block_jacobi);
    let kernel = kernel.tag("n", N as u32).tag("rows", GROUPS as u32);
    lanesolve_llvm::embed("jacobi", |_| vec![kernel.clone()])
}

/// Improves `x` until the residual's 2-norm is within `tolerance`, or for `limit` steps. `report`
/// receives the steps and that norm, which is a NaN if a diagonal block is singular.
fn block_jacobi(k: &Builder) {
    let (tolerance, limit) = (k.param::<f64>("tolerance"), k.param::<i32>("limit"));
    let [lower, diagonal, upper, b, x, report] =
        ["lower", "diagonal", "upper", "b", "x", "report"].map(|name| k.pointer::<f64>(name));

    let (place, rank) = (k.lane() / LANES, k.lane() % LANES);
    let shared = |len: u32| k.shared::<f64>(len * GROUPS as u32).at(place * len as i32);
    let workspace = shared(LaneGroup::workspace_len::<f64>(LANES as u32));
    let group = LaneGroup::join(Member::new(workspace, rank, LANES), Barrier::Auto);
    let grid = LaneGroup::grid(k);

    let (row, rows) = (k.block() * GROUPS + place, k.blocks() * GROUPS);
    let own = |blocks| Matrix::new(Ptr::at(blocks, row * (N * N)), N, 1);
    let (b, x) = (b.at(row * N), x.at(row * N));

    let schedule = Schedule::in_registers(N as u32, (N / LANES) as u32);
    let matrix = Matrix::new(shared((N * N) as u32), N, 1);
    let lu = Lu::shared(group, schedule, N, matrix, shared(Lu::<f64>::scratch_len(N as u32)));
    lu.each_row(|i| (0..N).for_each(|j| matrix.set(i, j, own(diagonal).get(i, j))));
    let factors = lu.factor();
    let is_singular = grid.any(factors.status().ne(0));

    let (residual, norm, steps) = (Vector::new(shared(N as u32), 1), k.var(f64::NAN), k.var(0));
    let is_unconverged = || {
        let squares = k.var(0.0);
        lu.each_row(|i| {
            let r = k.var(b.at(i).load());
            for (blocks, side) in [(lower, -1), (diagonal, 0), (upper, 1)] {
                k.when((row + side).ge(0) & (row + side).lt(rows), || {
                    k.repeat(0, N, 1, |j| {
                        r.set((-own(blocks).get(i, j)).fma(x.at(j + side * N).load(), r.get()));
                    });
                });
            }
            residual.set(i, r.get());
            squares.set(r.get().fma(r.get(), squares.get()));
        });
        // A collective is a barrier too: past it, every group has finished reading x.
        norm.set(grid.sum(squares.get()).sqrt());
        norm.get().gt(tolerance) & steps.get().lt(limit)
    };
    k.when(!is_singular, || {
        k.repeat_while(is_unconverged, || {
            factors.substitute(residual);
            lu.each_row(|i| x.at(i).store(x.at(i).load() + residual.get(i)));
            steps.set(steps.get() + 1);
            grid.sync();
        });
    });
    k.when(grid.rank().eq(0), || report.store_run(&[steps.get().cast(), norm.get()]));
}
