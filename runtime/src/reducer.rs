//! One number from many launches, on any streams and devices.
//!
//! Each call of `feed` is a *contribution*, with memory and an event of its own, so the reducer never
//! makes one stream wait for another. Contributions are merged in the order of the calls, even if
//! they finish in another.

use std::collections::VecDeque;

use crate::abi::{Reduction, internals::result_param};
use crate::{Arg, Buffer, Device, Element, Error, Event, Function, Grid, Pinned, Result, Stream};

/// The most blocks in the first launch. A second launch, of one block, merges their results.
const MAX_BLOCKS: u32 = 1024;

/// The fewest terms that are worth a block.
const MIN_SPAN: u64 = 1024;

/// The sum, the smallest or the largest of the terms that kernels compute.
///
/// It remembers the streams that fed it. Reading waits for its contributions on those, and for
/// nothing else. The terms are reduced on the device: one number per contribution reaches the host.
///
/// ```no_run
/// # use lanesolve_runtime::{Arg, Buffer, Function, Reducer, Reduction, Result, Stream};
/// # fn norm(stream: &Stream, dot: &Function, x: &Buffer<f64>) -> Result<f64> {
/// let mut squares = Reducer::<f64>::new(Reduction::Sum);
/// // SAFETY: term i reads element i of each argument.
/// unsafe { squares.feed(stream, dot, x.len(), &[Arg::read(x), Arg::read(x)])? };
/// Ok(squares.read()?.sqrt())
/// # }
/// ```
#[derive(Debug)]
pub struct Reducer<T> {
    reduction: Reduction,
    /// The result of the contributions merged so far; none before the first.
    total: Result<Option<T>>,
    pending: VecDeque<Contribution<T>>,
    spare: Vec<Contribution<T>>,
}

#[derive(Debug)]
struct Contribution<T> {
    partials: Buffer<T>,
    result: Pinned<T>,
    done: Event,
}

impl<T: Element> Reducer<T> {
    /// A reducer that holds the identity: 0 for a sum, the type's largest value or infinity for a
    /// minimum, and its smallest or minus infinity for a maximum.
    pub fn new(reduction: Reduction) -> Self {
        Self { reduction, total: Ok(None), pending: VecDeque::new(), spare: Vec::new() }
    }

    /// Enqueues the reduction of the terms `0..len` of a kernel that was written with the
    /// builder's `reduce`. `args` are those of its own parameters. An empty range launches nothing.
    ///
    /// Reals are summed pairwise within a contribution, whatever the device and the grid, and the
    /// contributions are added in the order of these calls.
    ///
    /// # Errors
    ///
    /// As [`Stream::launch`], and if the kernel does not reduce in this reducer's way.
    ///
    /// # Safety
    ///
    /// The kernel must use the builder's `reduce`, and each term of the range must meet the
    /// conditions of [`Stream::launch`].
    pub unsafe fn feed(
        &mut self,
        stream: &Stream,
        function: &Function,
        len: usize,
        args: &[Arg<'_>],
    ) -> Result<()> {
        let (device, kernel, len) = (stream.device(), function.kernel, len as u64);
        if kernel.binary.params.last().is_none_or(|it| it.name != result_param(self.reduction)) {
            let reason = "it does not end by reducing a range in the reducer's way";
            return Err(Error::Launch { kernel: kernel.name, reason });
        }
        stream.check_not_capturing("feed a reducer, whose result the host reads")?;
        device.id().check_limit("the number of terms", len, 1 << 62)?;
        if len == 0 {
            return Ok(());
        }
        let most = function.max_resident_blocks()?.clamp(1, MAX_BLOCKS);
        let span = len.div_ceil(most.into()).next_power_of_two().max(MIN_SPAN);
        let blocks = len.div_ceil(span);

        let mut contribution = self.free_contribution(device)?;
        let Contribution { partials, result, done } = &mut contribution;
        let launch = |len: u64, span: u64, is_final: bool, results| {
            let [len_arg, span_arg] = [len, span].map(|count| Arg::value(count.cast_signed()));
            let is_final = Arg::value(u32::from(is_final));
            let own = [len_arg, span_arg, is_final, Arg::read(&*partials), results];
            let grid = Grid::new(len.div_ceil(span) as u32);
            // SAFETY: the caller vouches for the terms, and there is room for each block's result.
            unsafe { stream.launch(function, grid, &[args, &own].concat()) }
        };
        if blocks > 1 {
            launch(len, span, false, Arg::write(&*partials))?;
            launch(blocks, MAX_BLOCKS.into(), true, Arg::write(&*result))?;
        } else {
            launch(len, span, false, Arg::write(&*result))?;
        }
        stream.record(done)?;
        self.pending.push_back(contribution);
        Ok(())
    }

    /// Waits for the contributions so far, and gives their result. More may follow.
    ///
    /// # Errors
    ///
    /// If a stream that fed it had a fault or its device failed, until [`take`](Self::take).
    pub fn read(&mut self) -> Result<T> {
        while !self.pending.is_empty() {
            self.merge_oldest();
        }
        Ok(self.total.clone()?.unwrap_or(T::identity(self.reduction)))
    }

    /// [`read`](Self::read), after which it starts again from the identity, and reuses its memory.
    pub fn take(&mut self) -> Result<T> {
        let total = self.read();
        self.total = Ok(None);
        total
    }

    fn merge_oldest(&mut self) {
        let Some(oldest) = self.pending.pop_front() else { return };
        let value = oldest.done.synchronize().and_then(|()| Ok(oldest.result.as_slice()?[0]));
        self.total = self.total.clone().and_then(|total| {
            value.map(|value| Some(total.map_or(value, |total| total.merge(value, self.reduction))))
        });
        self.spare.push(oldest);
    }

    /// The memory and event for a contribution, reused from a finished one or new. It never waits.
    fn free_contribution(&mut self, device: &Device) -> Result<Contribution<T>> {
        if self.pending.front().map_or(Ok(false), |oldest| oldest.done.is_done())? {
            self.merge_oldest();
        }
        match self.spare.iter().position(|spare| spare.partials.device().id() == device.id()) {
            Some(index) => Ok(self.spare.swap_remove(index)),
            None => Ok(Contribution {
                partials: device.buffer(MAX_BLOCKS as usize)?,
                result: device.pinned(1)?,
                done: device.event()?,
            }),
        }
    }
}
