//! Launches: the arguments are checked here, once, for every plugin.
//!
//! A launch may be as short as a function call on the host, so this path neither allocates nor
//! locks there, and builds its errors out of line.

use std::mem::MaybeUninit;

use crate::abi::Kernel;
use crate::abi::internals::{GRID_STATE_INIT, HIDDEN_PARAMS, grid_state_bytes};
use crate::allocation::Access;
use crate::arg::{KIND, OWNER};
use crate::plugin::MAX_SLOTS;
use crate::{Arg, Buffer, Error, Function, Grid, Result, Span, Stream};

/// The size of a cooperative launch, and the state of its grid barrier and collectives.
///
/// The state lives on the device and is initialised there. It serves any number of launches.
#[derive(Debug)]
pub struct GridState {
    function: Function,
    blocks: u32,
    state: Buffer<u32>,
}

impl GridState {
    /// Creates the state for `blocks` blocks of `function`, and enqueues on `stream` the one-thread
    /// kernel that initialises it.
    ///
    /// # Errors
    ///
    /// If the kernel is not cooperative, or `blocks` exceeds [`Function::max_resident_blocks`].
    pub fn new(stream: &Stream, function: &Function, blocks: u32) -> Result<Self> {
        let Function { device, kernel, .. } = function;
        stream.device().id().check_owns("a kernel", device.id())?;
        if !kernel.cooperative {
            let reason = "it has no grid barrier, so it takes no grid state; use `launch`";
            return Err(Error::Launch { kernel: kernel.name, reason });
        }
        let what = "the number of blocks that must be resident at once";
        device.id().check_limit(what, blocks.into(), function.max_resident_blocks()?.into())?;

        let state = device.buffer(grid_state_bytes(blocks) / size_of::<u32>())?;
        let mut this = Self { function: function.clone(), blocks, state };
        this.initialise(stream)?;
        Ok(this)
    }

    fn initialise(&mut self, stream: &Stream) -> Result<()> {
        let init = self.function.device.function_in(self.function.image, GRID_STATE_INIT)?;
        // SAFETY: `Binary::new` promises that a kernel of this name writes only the start of the
        // state, which is ordered like any buffer.
        unsafe { stream.submit(&init, Grid::new(1), &[], Some(Span::from(&self.state))) }
    }

    /// The size of the grid.
    pub fn blocks(&self) -> u32 {
        self.blocks
    }
}

impl Stream {
    /// Enqueues a kernel, without blocking or, once its buffers have been used here, allocating.
    ///
    /// # Errors
    ///
    /// If the arguments do not match the kernel's parameters, something belongs to another device,
    /// or the grid is too large. A fault in the kernel is reported by [`Stream::synchronize`].
    ///
    /// # Safety
    ///
    /// With these arguments and this grid, the kernel must stay within its memory, and write only
    /// what was given by [`Arg::write`] or [`Arg::pointer`]. What it writes must not be in use by
    /// another thread, or borrowed as a slice. Foreign memory must stay valid until it has finished.
    #[inline]
    pub unsafe fn launch(
        &self,
        function: &Function,
        grid: impl Into<Grid>,
        args: &[Arg<'_>],
    ) -> Result<()> {
        // SAFETY: passed on from the caller.
        unsafe { self.submit(function, grid.into(), args, None) }
    }

    /// Enqueues the kernel that `grid` was made for, with all its blocks resident at once.
    ///
    /// # Safety
    ///
    /// As for [`Stream::launch`].
    pub unsafe fn launch_cooperative(&self, grid: &mut GridState, args: &[Arg<'_>]) -> Result<()> {
        // SAFETY: passed on from the caller. The state is initialised, and ordered like any buffer.
        unsafe {
            self.submit(&grid.function, grid.blocks.into(), args, Some(Span::from(&grid.state)))?;
        }
        // After a fault, CPU threads leave the barrier without completing it, so its count is wrong.
        if self.device().is_host() && self.queue.fault_word.peek(self.device().id()).is_err() {
            grid.initialise(self)?;
        }
        Ok(())
    }

    /// Safety: as for [`Stream::launch`].
    unsafe fn submit(
        &self,
        function: &Function,
        grid: Grid,
        args: &[Arg<'_>],
        state: Option<Span<'_, u32>>,
    ) -> Result<()> {
        let (device, kernel) = (self.device().id(), function.kernel);
        device.check_owns("a kernel", function.device.id())?;
        let max_blocks = function.max_blocks().into();
        device.check_limit("the number of blocks", grid.blocks.into(), max_blocks)?;
        if kernel.cooperative && state.is_none() {
            let reason = "it has grid barriers; create a `GridState` and use `launch_cooperative`";
            return Err(Error::Launch { kernel: kernel.name, reason });
        }

        let mut slots = [MaybeUninit::uninit(); MAX_SLOTS];
        // The bits in which any argument's tag differs from its parameter's type.
        let mut differences = 0;
        for ((slot, arg), kind) in slots.iter_mut().zip(args).zip(&*function.kinds) {
            slot.write(arg.bits);
            differences |= arg.tag ^ kind;
        }
        if args.len() != function.kinds.len() || differences & KIND != 0 {
            return Err(mismatch(kernel, args));
        }
        let owners = args.iter().filter_map(Arg::owner);
        if differences & OWNER != 0 {
            owners.clone().try_for_each(|it| device.check_owns("a buffer", it.0.device.id()))?;
        }
        if grid.blocks == 0 {
            return Ok(());
        }

        let hidden = self.hidden_args(grid, state.map_or(0, |it| it.address()));
        let slots = &mut slots[..args.len() + hidden.len()];
        slots[args.len()..].write_copy_of_slice(&hidden);
        // SAFETY: the loop wrote a slot for each argument, and the hidden ones follow.
        let slots = unsafe { slots.assume_init_ref() };

        let uses = owners.chain(state.and_then(|it| it.owner).map(|it| (it, Access::Write)));
        // SAFETY: the slots match the parameters, and the caller vouches for what the kernel does.
        self.enqueue(uses, |plugin| unsafe {
            plugin.launch(self.queue.handle, kernel, function.loaded, grid, slots)
        })
    }

    /// The arguments for [`HIDDEN_PARAMS`].
    #[inline]
    pub(crate) fn hidden_args(&self, grid: Grid, state: u64) -> [u64; HIDDEN_PARAMS.len()] {
        [self.queue.fault_word.address, state, grid.blocks.into()]
    }
}

#[cold]
pub(crate) fn mismatch(kernel: &Kernel, args: &[Arg<'_>]) -> Error {
    let params = kernel.binary.params;
    let (expected, given) = (params.len(), args.len());
    match params.iter().zip(args).find(|(param, arg)| param.kind != arg.kind()) {
        Some((param, arg)) if expected == given => Error::ArgumentType {
            kernel: kernel.name,
            name: param.name,
            expected: param.kind,
            given: arg.kind(),
        },
        _ => Error::ArgumentCount { kernel: kernel.name, expected, given },
    }
}
