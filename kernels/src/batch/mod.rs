//! What every batch kernel shares, whatever its method: a block brings its systems on chip, a
//! method's body works on a tile of each, and the block writes the results back.
//!
//! `spec` describes a kernel and `launch` its arguments. `block` says what a target must do to move
//! systems, and `cpu` and `gpu` do it. `stages` is what a method's body sees of all that.

mod block;
mod cpu;
mod gpu;
mod launch;
mod spec;
mod stages;
mod summary;
mod view;

pub(crate) use gpu::list_kernel;
use lanesolve_llvm::{Block, Builder, Kernel, Real, Target};
use lanesolve_ops::{Key, Scalar};
use launch::Launch;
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
        let kernel = Kernel::new(self.name(scalar), block, move |k: &Builder| {
            let launch = Launch::declare(k, self);
            let run = |chip| body(&Batch::new(launch, chip));
            match shape {
                Some(shape) => gpu::Systems::when_any(launch, shape.systems, |systems| {
                    run(gpu::on_chip(self, shape, launch, systems));
                }),
                None => run(cpu::on_chip(self, launch)),
            }
        });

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
        let tags = key.tags().into_iter().chain(family.ops.iter().map(|op| (op.name(), op.code())));
        tags.fold(kernel, |kernel, (name, value)| kernel.tag(name, value))
    }
}
