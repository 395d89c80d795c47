//! One kernel, ready for one task: packs a call's arguments, and splits the batch into as many
//! launches as the grid's limit and the scratch memory need.

use std::ops::Range;
use std::ptr;

use lanesolve_runtime::internals::launch_unchecked;
use lanesolve_runtime::{Arg, Buffer, Device, Element, Function, Grid, Stream};

use crate::catalogue::Task;
use crate::operand::{Call, Operand};
use crate::{Result, Scalar};

/// The work that repays waking a CPU thread, in floating-point operations.
const GRAIN_FLOPS: u64 = 1 << 20;

/// What moving one element costs a CPU, in the same unit.
const ELEMENT_FLOPS: u64 = 16;

/// The share of a device's memory, and the bytes, that one scratch buffer stays within.
const SCRATCH_SHARE: u64 = 16;
const SCRATCH_BYTES: u64 = 512 << 20;

#[derive(Debug)]
pub(crate) struct Launcher {
    function: Function,
    task_code: u32,
    n: usize,
    block_systems: usize,
    block_scratch: usize,
    max_blocks: usize,
}

impl Launcher {
    pub(crate) fn new<T: Scalar>(function: Function, task_code: u32, n: usize) -> Result<Self> {
        let kernel = function.kernel();
        let block_systems = kernel.tag("systems").expect("every kernel has the tag") as usize;
        let block_scratch = kernel.tag("scratch").unwrap_or(0) as usize;
        let mut max_blocks = function.max_blocks() as usize;
        if block_scratch > 0 {
            // Blocks beyond those that run at once would only hold memory.
            let budget = SCRATCH_BYTES.min(function.device().facts().memory_bytes / SCRATCH_SHARE);
            let affordable = budget as usize / (block_scratch * size_of::<T>());
            max_blocks = affordable.min(function.max_resident_blocks()? as usize).max(1);
        }
        Ok(Self { function, task_code, n, block_systems, block_scratch, max_blocks })
    }

    #[inline]
    pub(crate) fn needs_scratch(&self) -> bool {
        self.block_scratch > 0
    }

    /// Runs `call` on a stream of the host, where every operand must be.
    #[inline]
    pub(crate) fn launch_on_host<T: Scalar>(
        &self,
        stream: &Stream,
        call: &Call<'_, T>,
    ) -> Result<()> {
        let systems = call.systems();
        if systems > self.max_blocks * self.block_systems {
            return self.launch(stream, call, &mut Scratch::default());
        }
        let grid = self.grid(call.task, systems, call.nrhs());
        let args = self.arguments(call, 0..systems, Arg::pointer::<T>(ptr::null()))?;
        // SAFETY: as in `launch`. Every kernel of the catalogue has these parameters, a CPU's has
        // no scratch, and the grid is within the limit.
        unsafe { Ok(launch_unchecked(stream, &self.function, grid, args)?) }
    }

    /// Enqueues `call`, every operand of which the stream's device must be able to reach.
    pub(crate) fn launch<T: Scalar>(
        &self,
        stream: &Stream,
        call: &Call<'_, T>,
        scratch: &mut Scratch<T>,
    ) -> Result<()> {
        let (systems, most) = (call.systems(), self.max_blocks * self.block_systems);
        let scratch = if self.needs_scratch() {
            let blocks = systems.div_ceil(self.block_systems).next_power_of_two();
            let len = blocks.min(self.max_blocks) * self.block_scratch;
            Arg::write(scratch.at_least(stream.device(), len)?)
        } else {
            Arg::pointer::<T>(ptr::null())
        };
        for first in (0..systems).step_by(most) {
            let part = first..systems.min(first + most);
            let grid = self.grid(call.task, part.len(), call.nrhs());
            let args = self.arguments(call, part, scratch)?;
            // SAFETY: the kernel touches only the entries of its part of the systems, which a `Call`
            // may read and write as its task does, and the scratch of its blocks. Buffers wait for
            // their uses, the host's launches are eager, and foreign memory is its owner's promise.
            unsafe { stream.launch(&self.function, grid, &args)? };
        }
        Ok(())
    }

    // In its caller, the entries go straight to the words that the kernel reads.
    #[inline(always)]
    fn arguments<'a, T: Scalar>(
        &self,
        call: &Call<'a, T>,
        systems: Range<usize>,
        scratch: Arg<'a>,
    ) -> Result<[Arg<'a>; 31]> {
        // What can fail comes first, so that the rest goes straight into the array.
        let [a, b, x] = [call.a.pointer(false)?, call.b.pointer(false)?, call.x.pointer(true)?];
        let (p, status) =
            (call.pivots.pointer(call.task == Task::Factor)?, call.status.pointer(true)?);
        let [a, b, x] = [view(a, &call.a), view(b, &call.b), view(x, &call.x)];
        let p = view(p, &call.pivots);
        #[rustfmt::skip]
        let args = [
            Arg::value(self.task_code),
            Arg::value(systems.start as i64), Arg::value(systems.end as i64),
            Arg::value(self.n as i32), Arg::value(call.nrhs() as i64),
            a[0], a[1], a[2], a[3], a[4], a[5],
            b[0], b[1], b[2], b[3], b[4], b[5],
            x[0], x[1], x[2], x[3], x[4], x[5],
            p[0], p[1], p[2], p[3], p[4], p[5],
            status, scratch,
        ];
        Ok(args)
    }

    #[inline]
    fn grid(&self, task: Task, systems: usize, nrhs: usize) -> Grid {
        if systems <= self.block_systems {
            return Grid::new(1);
        }
        let moves = ELEMENT_FLOPS * (self.n * self.n) as u64;
        let system = task.flops(self.n, nrhs).saturating_add(moves);
        let grain = GRAIN_FLOPS / system.saturating_mul(self.block_systems as u64);
        Grid::new(systems.div_ceil(self.block_systems) as u32).grain(grain as u32)
    }
}

/// The six parameters of a view.
#[inline]
pub(crate) fn view<'a, T>(pointer: Arg<'a>, operand: &Operand<'a, T>) -> [Arg<'a>; 6] {
    let geometry = &operand.geometry;
    let stride = |stride: isize| Arg::value(stride as i64);
    [
        pointer,
        Arg::value(geometry.shift),
        stride(geometry.tile),
        stride(geometry.system),
        stride(geometry.row),
        stride(geometry.column),
    ]
}

/// Device memory for systems that outgrow registers. It grows by doubling, and keeps the buffers
/// that it has outgrown, since freeing one would wait for the device.
#[derive(Debug, Default)]
pub(crate) struct Scratch<T>(Vec<Buffer<T>>);

impl<T: Element> Scratch<T> {
    fn at_least(&mut self, device: &Device, len: usize) -> Result<&Buffer<T>> {
        if self.0.last().is_none_or(|buffer| buffer.len() < len) {
            self.0.push(device.buffer(len)?);
        }
        Ok(&self.0[self.0.len() - 1])
    }
}
