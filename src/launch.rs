//! One kernel, ready for one operation: packs a call's arguments, and splits the batch into as
//! many launches as the grid's limit and the scratch memory need.

use std::ops::Range;
use std::ptr;

use lanesolve_ops::{Dims, Key, Op, Param, Role, Stride};
use lanesolve_runtime::{Arg, Function, Grid, Span, Stream};

use crate::call::Call;
use crate::mask::list::Lister;
use crate::operand::{Memory, Operand, Word};
use crate::scratch::Scratch;
use crate::{Error, Result};

/// The work that repays waking a CPU thread, in floating-point operations.
const GRAIN_FLOPS: u64 = 1 << 20;

/// What moving one element costs a CPU, in the same unit.
const ELEMENT_FLOPS: u64 = 16;

/// The share of a device's memory, and the bytes, that one scratch buffer stays within.
const SCRATCH_SHARE: u64 = 16;
const SCRATCH_BYTES: u64 = 512 << 20;

pub(crate) type HostLaunch = lanesolve_runtime::internals::HostLaunch<{ Param::COUNT }>;

#[derive(Debug)]
pub(crate) struct Launcher {
    function: Function,
    op_code: u32,
    key: Key,
    max_blocks: usize,
    pub(crate) lister: Lister,
}

impl Launcher {
    /// Checks that the kernel has the parameters that a launch will pass, since a launch on the
    /// host does not check them again.
    pub(crate) fn new(function: Function, key: Key, op: Op) -> Result<Self> {
        let mut max_blocks = function.max_blocks() as usize;
        if key.scratch > 0 {
            // Blocks beyond those that run at once would only hold memory.
            let budget = SCRATCH_BYTES.min(function.device().facts().memory_bytes / SCRATCH_SHARE);
            let affordable = budget as usize / key.scratch_bytes();
            max_blocks = affordable.min(function.max_resident_blocks()? as usize).max(1);
        }
        let this = Self {
            function,
            op_code: op.code(),
            key,
            max_blocks,
            lister: Lister::new(key.systems),
        };

        let (kernel, names) =
            (this.function.kernel(), Param::of_batch_kernel().into_iter().map(Param::name));
        if !kernel.binary.params.iter().map(|param| param.name).eq(names) {
            return Err(Error::Parameters { kernel: kernel.name });
        }
        let args = this.host_arguments(&Call::empty(op, key.scalar, Dims::square(0, 0)), 0..0);
        lanesolve_runtime::internals::check_arguments(&this.function, &args)?;
        Ok(this)
    }

    pub(crate) fn block_systems(&self) -> usize {
        self.key.systems as usize
    }

    /// The words of scratch memory that a batch needs: those of its kernel, which for most is none,
    /// and then those of its list if it `is_masked`. It grows by doubling, so that few batches allocate.
    pub(crate) fn scratch_len(&self, systems: usize, is_masked: bool) -> usize {
        let blocks = systems.div_ceil(self.block_systems()).min(self.max_blocks);
        let block_words = self.key.scratch_bytes() / size_of::<Word>();
        let records = blocks.next_power_of_two().min(self.max_blocks(true));
        blocks.next_power_of_two().min(self.max_blocks) * block_words
            + if is_masked { records * self.lister.record_len() } else { 0 }
    }

    fn max_blocks(&self, is_masked: bool) -> usize {
        if is_masked { self.max_blocks.min(self.lister.max_blocks()) } else { self.max_blocks }
    }

    /// Whether one launch covers a batch.
    #[inline(always)]
    pub(crate) fn takes_at_once(&self, systems: usize) -> bool {
        (1..=self.max_blocks * self.block_systems()).contains(&systems)
    }

    /// The launch of a call on the host, which it must [take at once](Self::takes_at_once).
    ///
    /// [`Stream::launch`] would accept it: [`new`](Self::new) has checked the parameters, and a CPU's
    /// kernel has no scratch. So it may run for as long as the call's operands are borrowed.
    #[inline(always)]
    pub(crate) fn host_launch(&self, call: &Call<'_>) -> HostLaunch {
        self.host_launch_of(call, 0..call.systems())
    }

    /// The same for only these of its systems.
    #[inline(always)]
    pub(crate) fn host_launch_of(&self, call: &Call<'_>, systems: Range<usize>) -> HostLaunch {
        let grid = self.grid(call.op, call.dims(), systems.len());
        HostLaunch::new(&self.function, grid, self.host_arguments(call, systems))
    }

    /// Enqueues `call`, every operand of which the stream's device must be able to reach. Only a
    /// GPU takes one that has a mask.
    pub(crate) fn launch(
        &self,
        stream: &Stream,
        call: &Call<'_>,
        scratch: &mut Scratch,
    ) -> Result<()> {
        let (systems, block_systems) = (call.systems(), self.key.systems as usize);
        let mut memory = Operand::unused(call[Role::A].element);
        if let len @ 1.. = self.scratch_len(systems, call.mask.is_some()) {
            memory.memory = Memory::Gpu(Span::from(scratch.at_least(stream.device(), len)?), 0);
        }
        let scratch = memory.pointer(true)?;
        let mut list = no_list();
        if call.mask.is_some() {
            let memory = memory.memory.moved(self.scratch_len(systems, false) as isize);
            list = Operand { memory, ..call[Role::Status] }.pointer(true)?;
        }
        let mut pointers = [scratch; Role::ALL.len()];
        for role in Role::ALL {
            pointers[role as usize] = call[role].pointer(call.op.writes(role))?;
        }
        let most = self.max_blocks(call.mask.is_some()) * block_systems;
        for first in (0..systems).step_by(most) {
            let part = first..systems.min(first + most);
            let grid = self.grid(call.op, call.dims(), part.len());
            if let Some(mask) = &call.mask {
                // SAFETY: the device can reach the mask, and the scratch has room for the list.
                unsafe { self.lister.launch(stream, mask, part.clone(), list)? };
            }
            let args = self.arguments(call, part, |role| pointers[role as usize], [scratch, list]);
            // SAFETY: the kernel touches only the entries of its part of the systems, which a `Call`
            // may read and write as its operation does, and the scratch of its blocks. Buffers wait
            // for their uses, the host runs launches at once, and foreign memory is its owner's promise.
            unsafe { stream.launch(&self.function, grid, &args)? };
        }
        Ok(())
    }

    #[inline(always)]
    fn host_arguments<'a>(
        &self,
        call: &Call<'a>,
        systems: Range<usize>,
    ) -> [Arg<'a>; Param::COUNT] {
        let scratch = Operand::unused(call[Role::A].element).host_pointer();
        self.arguments(
            call,
            systems,
            #[inline(always)]
            |role| call[role].host_pointer(),
            [scratch, no_list()],
        )
    }

    // Inlined, this writes each argument straight to the word that the kernel reads.
    #[inline(always)]
    fn arguments<'a>(
        &self,
        call: &Call<'a>,
        systems: Range<usize>,
        pointer: impl Fn(Role) -> Arg<'a>,
        [scratch, list]: [Arg<'a>; 2],
    ) -> [Arg<'a>; Param::COUNT] {
        let (mut args, mut count) = ([Arg::value(0); Param::COUNT], 0);
        Param::each(
            #[inline(always)]
            |param| {
                args[count] = match param {
                    Param::Op => Arg::value(self.op_code),
                    Param::Options => Arg::value(call.flags.bits()),
                    Param::Tolerance => Arg::value(call.tolerance),
                    Param::First => Arg::value(systems.start as i64),
                    Param::End => Arg::value(systems.end as i64),
                    Param::Data(role) => pointer(role),
                    Param::Scratch => scratch,
                    Param::List => list,
                    _ => shape_argument(call, param),
                };
                count += 1;
            },
        );
        args
    }

    #[inline]
    fn grid(&self, op: Op, dims: Dims, systems: usize) -> Grid {
        if systems <= self.block_systems() {
            return Grid::new(1);
        }
        Grid::new(systems.div_ceil(self.block_systems()) as u32).grain(self.grain(op, dims) as u32)
    }

    /// The blocks that repay waking a CPU thread.
    #[inline]
    pub(crate) fn grain(&self, op: Op, dims @ Dims { m, n, .. }: Dims) -> usize {
        let system = op.flops(dims).saturating_add(ELEMENT_FLOPS * (m * n) as u64);
        (GRAIN_FLOPS / system.saturating_mul(self.key.systems.into())) as usize
    }
}

#[inline(always)]
fn no_list() -> Arg<'static> {
    Arg::pointer(ptr::null::<i32>())
}

/// The argument for a parameter that holds one of the call's sizes or strides.
#[inline(always)]
pub(crate) fn shape_argument(call: &Call<'_>, param: Param) -> Arg<'static> {
    let stride = |stride: isize| Arg::value(stride as i64);
    match param {
        Param::M => Arg::value(call.size.m as i32),
        Param::N => Arg::value(call.size.n as i32),
        Param::Lower => Arg::value(call.size.lower as i32),
        Param::Nrhs => Arg::value(call.dims().nrhs as i64),
        Param::Shift(role) => Arg::value(call[role].geometry.shift),
        Param::Stride(role, Stride::Tile) => stride(call[role].geometry.tile),
        Param::Stride(role, Stride::System) => stride(call[role].geometry.system),
        Param::Stride(role, Stride::Row) => stride(call[role].geometry.row),
        Param::Stride(role, Stride::Column) => stride(call[role].geometry.column),
        _ => unreachable!("{param:?} is no size or stride"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Device;
    use crate::catalogue::{CATALOGUE, key};

    #[test]
    fn a_kernel_with_other_parameters_is_refused() {
        let host = Device::host();
        let launcher =
            |name, key| Launcher::new(host.function_named(CATALOGUE, name)?, key, Op::Solve);
        let kernels = host.image(CATALOGUE).unwrap().kernels;
        let [double, single] = ["any_f64", "any_f32"]
            .map(|family| kernels.iter().find(|it| it.name.starts_with(family)).unwrap());
        let in_f64 = key(double).unwrap();

        assert!(launcher(double.name, in_f64).is_ok());
        let other_names = launcher("count_failures", in_f64).unwrap_err();
        assert_eq!(other_names, Error::Parameters { kernel: "count_failures" });
        let other_types = launcher(single.name, in_f64).unwrap_err();
        assert!(matches!(
            other_types,
            Error::Runtime(lanesolve_runtime::Error::ArgumentType { .. })
        ));
    }
}
