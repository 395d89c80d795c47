//! What every batch kernel shares, whatever its method: a block brings its systems on chip, a
//! method's body works on each, and the block writes the results back.
//!
//! `launch` has a kernel's arguments, and `cpu` and `gpu` move its systems. There are two ways to
//! write a body. Most methods state a [`Plan`] and work on a [`Frame`]. Real LU, which has schedules
//! of its own, states a [`Spec`] and works on a [`Batch`]; `block` says what that needs of a target.

mod block;
mod cpu;
mod frame;
mod gpu;
mod launch;
mod plan;
mod spec;
mod stages;
mod summary;
mod view;

use frame::Chip;
pub(crate) use frame::{Frame, Held};
pub(crate) use gpu::list_kernel;
use lanesolve_llvm::{Block, Builder, Kernel, Real, Target};
use lanesolve_ops::{Key, Op, Scalar};
use launch::Launch;
pub(crate) use plan::{Plan, Program, Room, Side};
pub(crate) use spec::{Family, Spec};
pub(crate) use stages::Batch;
pub(crate) use summary::summary_kernels;

use crate::schedule::Schedule;

impl Spec {
    /// The kernel for `T`, with the tags that tell the library what it can do.
    pub(crate) fn kernel<T: Real>(
        self,
        target: &'static Target,
        body: fn(&Batch<'_, T>),
    ) -> Kernel {
        let (Self { family, schedule, .. }, scalar) = (self, Scalar::of_parts::<T>(false));
        let Schedule { least, capacity, .. } = schedule;

        let shape = target.warp_lanes().map(|warp| gpu::Shape::new::<T>(self, warp));
        let block = shape.map_or(Block::vector::<T>(1), |shape| Block::team(shape.block_lanes));
        let (systems, scratch) =
            shape.map_or((block.lanes(target), 0), |it| (it.systems, it.scratch));
        let [min_n, max_n] = [least, capacity].map(i32::cast_unsigned);
        let key = Key {
            scalar,
            min_m: min_n,
            max_m: max_n,
            min_n,
            max_n,
            systems,
            scratch,
            lanes: schedule.lanes(),
            flags: family.flags,
        };
        let kernel = Kernel::new(self.name(scalar), block, move |k: &Builder| {
            let launch = Launch::declare(k, family.ops, key, family.has_one_column());
            let run = |chip| body(&Batch::new(launch, chip));
            match shape {
                Some(shape) => gpu::Systems::when_any(launch, shape.systems, |systems| {
                    run(gpu::on_chip(self, shape, launch, systems));
                }),
                None => run(cpu::on_chip(self, launch)),
            }
        });
        tagged(kernel, family.ops, key)
    }
}

impl Plan {
    /// The kernel, with the tags that tell the library what it can do. It takes the same generic
    /// body twice, and uses the one for its scalar.
    pub(crate) fn kernel(
        self,
        target: &'static Target,
        in_f32: fn(&Frame<'_, f32>),
        in_f64: fn(&Frame<'_, f64>),
    ) -> Kernel {
        match self.scalar.real() {
            Scalar::F32 => self.kernel_in(target, in_f32),
            _ => self.kernel_in(target, in_f64),
        }
    }

    fn kernel_in<T: Real>(self, target: &'static Target, body: fn(&Frame<'_, T>)) -> Kernel {
        let (ops, layout) =
            (self.program.ops, target.warp_lanes().map(|it| gpu::Layout::new(self, it)));
        let vector =
            if self.is_interleaved { Block::vector::<f32>(1) } else { Block::vector::<T>(1) };
        let block = layout.map_or(vector, |it| Block::team(it.systems * it.lanes));
        let ([min_m, min_n], [max_m, max_n]) = (self.least, self.most);
        let key = Key {
            scalar: self.scalar,
            min_m,
            max_m,
            min_n,
            max_n,
            systems: layout.map_or(block.lanes(target), |it| it.systems),
            scratch: layout.map_or(0, gpu::Layout::scratch),
            lanes: layout.map_or(1, |it| it.lanes),
            flags: self.flags(),
        };
        let kernel = Kernel::new(self.name(), block, move |k: &Builder| {
            let launch = Launch::declare(k, ops, key, self.program.has_one_side());
            let Some(layout) = layout else {
                let (rooms, team) = cpu::Rooms::new(self, launch);
                return body(&Frame { launch, team, plan: self, chip: Chip::Cpu(rooms) });
            };
            gpu::Systems::when_any(launch, layout.systems, |systems| {
                let (rooms, team) = gpu::Rooms::new(layout, launch, systems);
                body(&Frame { launch, team, plan: self, chip: Chip::Gpu(Box::new(rooms)) });
            });
        });
        tagged(kernel, ops, key)
    }
}

fn tagged(kernel: Kernel, ops: &[Op], key: Key) -> Kernel {
    let tags = key.tags().into_iter().chain(ops.iter().map(|op| (op.name(), op.code())));
    tags.fold(kernel, |kernel, (name, value)| kernel.tag(name, value))
}
