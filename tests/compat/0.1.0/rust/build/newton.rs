//! Newton's method for Chandrasekhar's H-equation, with one small dense system in each cell:
//!
//! ```text
//! F_i(h) = h_i (1 - c Σ_j w_ij h_j) - 1 = 0        w_ij = (i + 1/2) / (2 N (i + j + 1))
//! ```
//!
//! The albedo c, from 0 to 1, is the cell's. The closer it is to 1, the more steps Newton takes.
//! Four kernels lay the same iteration over lanes in different ways.

use lanesolve_kernels::{Lu, Matrix, Schedule, Vector};
use lanesolve_llvm::{Barrier, Block, Builder, Kernel, LaneGroup, Member, Ptr, Target, Value, Var};

/// The unknowns of a cell.
const N: i32 = 6;
const TOLERANCE: f64 = 1e-10;
const MAX_STEPS: i32 = 20;

pub fn kernels(target: &'static Target) -> Vec<Kernel> {
    let n = N as u32;
    vec![
        one_lane(target),
        by_groups(target, "deduced", Schedule::in_registers(n, 2), Meeting::Deduced),
        by_groups(target, "supplied", Schedule::in_memory(n, 2), Meeting::Block),
        by_groups(target, "unsynchronised", Schedule::in_memory(n, n), Meeting::None),
    ]
}

/// One cell's iteration, by one lane or by a group.
struct Newton<'k> {
    lu: Lu<'k, f64>,
    albedo: Value<'k, f64>,
    h: Vector<'k, f64>,
    /// F, and then the step that solves J step = F.
    step: Vector<'k, f64>,
    steps: Var<'k, i32>,
    converged: Var<'k, bool>,
}

impl<'k> Newton<'k> {
    /// Starts from h = 1, in `vectors` of 2 N elements.
    fn new(lu: Lu<'k, f64>, albedo: Value<'k, f64>, vectors: Ptr<'k, f64>) -> Self {
        let (k, h, step) =
            (albedo.builder(), Vector::new(vectors, 1), Vector::new(vectors.at(N), 1));
        lu.each_row(|i| h.set(i, 1.0));
        Self { lu, albedo, h, step, steps: k.var(0), converged: k.var(false) }
    }

    fn is_running(&self) -> Value<'k, bool> {
        !self.converged.get() & self.steps.get().lt(MAX_STEPS)
    }

    /// Assembles, factors and solves. A cell that has finished does so too, and keeps its h.
    fn advance(&self) {
        let Self { lu, albedo, h, step, .. } = self;
        let k = albedo.builder();
        lu.group().sync();
        lu.each_row(|i| {
            let weight =
                |j: i32| *albedo * (i.cast::<f64>() + 0.5) / ((i + j + 1) * (2 * N)).cast::<f64>();
            let rest = 1.0 - (0..N).fold(k.constant(0.0), |sum, j| weight(j).fma(h.get(j), sum));
            for j in 0..N {
                lu.matrix().set(i, j, i.eq(j).select(rest, 0.0) - weight(j) * h.get(i));
            }
            step.set(i, h.get(i) * rest - 1.0);
        });
        let status = lu.factor().substitute(*step);

        k.when(self.is_running(), || {
            lu.each_row(|i| h.set(i, h.get(i) - step.get(i)));
            let size = (0..N).fold(k.constant(0.0), |size, i| size.max(step.get(i).abs()));
            self.converged.set(status.eq(0) & size.lt(TOLERANCE));
            self.steps.set(self.steps.get() + 1);
        });
    }

    /// Writes h, and the number of steps or -1.
    fn store(&self, cells: Cells<'k>, cell: Value<'k, i64>) {
        self.lu.each_row(|i| cells.h.at(cell * i64::from(N)).at(i).store(self.h.get(i)));
        cell.builder().when(self.lu.group().rank().eq(0), || {
            cells.steps.at(cell).store(self.converged.get().select(self.steps.get(), -1));
        });
    }
}

/// The parameters of every kernel, in the order in which src/bin/newton.rs passes them.
#[derive(Clone, Copy)]
struct Cells<'k> {
    count: Value<'k, i64>,
    albedo: Ptr<'k, f64>,
    h: Ptr<'k, f64>,
    steps: Ptr<'k, i32>,
}

impl<'k> Cells<'k> {
    fn params(k: &'k Builder) -> Self {
        let (count, albedo) = (k.param("count"), k.pointer("albedo"));
        Self { count, albedo, h: k.pointer("h"), steps: k.pointer("steps") }
    }
}

/// A cell in each lane's registers. On the CPU a lane is an element of a vector, and the loop runs
/// under a mask until the vector's last cell has finished.
fn one_lane(target: &Target) -> Kernel {
    let block = Block::vector::<f64>(64);
    let kernel = Kernel::new("one_lane", block, |k| {
        let (cells, cell) = (Cells::params(k), k.grid_lane());
        k.when(cell.lt(cells.count), || {
            let lu = Lu::alone(k, Schedule::in_registers(N as u32, N as u32), N);
            let newton = Newton::new(lu, cells.albedo.at(cell).load(), k.private(2 * N as u32));
            k.repeat_while(|| newton.is_running(), || newton.advance());
            newton.store(cells, cell);
        });
    });
    kernel.tag("cells", block.lanes(target))
}

/// How the lanes of a cell meet.
#[derive(Clone, Copy)]
enum Meeting {
    Deduced,
    Block,
    None,
}

/// A cell in shared memory for each group of lanes.
fn by_groups(target: &Target, name: &str, schedule: Schedule, meeting: Meeting) -> Kernel {
    let lanes = schedule.lanes();
    // On a GPU the groups fit the narrowest warp. On the CPU each lane is a thread.
    let groups = if target.warp_lanes().is_some() { 32 / lanes } else { 2 };
    let kernel = Kernel::new(name, Block::team(groups * lanes), move |k| {
        let (slot, rank) = (k.lane() / lanes as i32, k.lane() % lanes as i32);
        let own = |len: u32| k.shared::<f64>(groups * len).at(slot * len as i32);
        let barrier = match meeting {
            Meeting::Deduced => Barrier::Auto,
            Meeting::Block => Barrier::block(k),
            Meeting::None => Barrier::None,
        };
        let workspace = own(LaneGroup::workspace_len::<f64>(lanes));
        let group = LaneGroup::join(Member::new(workspace, rank, lanes as i32), barrier);

        let (matrix, scratch) = (own((N * N) as u32), own(Lu::<f64>::scratch_len(N as u32)));
        let lu = Lu::shared(group, schedule, N, Matrix::new(matrix, N, 1), scratch);
        let cells = Cells::params(k);
        let cell = k.block().cast::<i64>() * i64::from(groups) + slot.cast::<i64>();
        // A group beyond the last cell repeats it, since the block's barrier waits for every lane.
        let albedo = cells.albedo.at(cell.min(cells.count - 1)).load();
        let newton = Newton::new(lu, albedo, own(2 * N as u32));

        if let Meeting::Block = meeting {
            // For the same reason, all go on while any does.
            let block = LaneGroup::block(k);
            k.repeat_while(|| block.any(newton.is_running()), || newton.advance());
        } else {
            k.repeat_while(|| newton.is_running(), || newton.advance());
        }
        k.when(cell.lt(cells.count), || newton.store(cells, cell));
    });
    kernel.tag("cells", groups)
}
