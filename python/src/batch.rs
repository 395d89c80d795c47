//! Runs a whole batch: in chunks on the host, and as one launch for each run on a GPU.

use std::sync::LazyLock;

use lanesolve::runtime::internals::default_threads;
use smallvec::{SmallVec, smallvec};

use crate::array::Array;
use crate::dtype::Dtype;
use crate::error::{Error, Result};
use crate::nan;
use crate::plan::{self, Plan};
use crate::solvers::{self, Queue};
use crate::staging::Stage;
use crate::walk::{Along, Piece, Walk};

/// A thread's share of a chunk has at most this much work, so that Ctrl-C is soon noticed.
const CHUNK_FLOPS: u64 = 1 << 28;

/// It also has at most this many bytes of statuses and converted inputs, which stay in its cache.
const CHUNK_BYTES: usize = 1 << 18;

/// But it always fills the widest vector.
const LEAST_SYSTEMS: usize = 16;

/// The statuses of some systems that lie at equal distances in the batch.
pub(crate) struct Statuses<'a> {
    values: &'a [i32],
    /// Whether any is not 0.
    pub(crate) has_failures: bool,
    first: usize,
    step: usize,
}

impl Statuses<'_> {
    /// Each system's place in the batch, counted in C order, and its status.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (usize, i32)> {
        self.values.iter().enumerate().map(|(at, &status)| (self.first + at * self.step, status))
    }

    /// # Safety
    /// `all` must be a packed, writable array of the whole batch's statuses.
    pub(crate) unsafe fn store(&self, all: &Array) {
        let all = std::ptr::with_exposed_provenance_mut::<i32>(all.address);
        // SAFETY: passed on from the caller.
        self.iter().for_each(|(place, status)| unsafe { all.add(place).write(status) });
    }
}

/// Runs a plan that is not empty, and hands the statuses of each chunk to `report`. That of an
/// inactive system is 0.
///
/// # Safety
/// `arrays` must be valid host memory: the plan's inputs, and then its checked outputs but for the
/// statuses.
pub(crate) unsafe fn run_on_host<E: From<Error>>(
    plan: &Plan,
    arrays: &[Array],
    mut report: impl FnMut(Statuses<'_>) -> Result<(), E>,
) -> Result<(), E> {
    let walk = Walk::new(plan, arrays, Along::Longest);
    let (mut stages, mut bytes) = (Vec::new(), size_of::<i32>());
    for (at, (operand, array)) in plan.operands().zip(arrays).enumerate() {
        let (dtype, [_, rows, columns]) = (plan.dtype(operand), operand.shape(1, plan.dims));
        let (bias, has_gaps) =
            (plan.bias(operand), plan::is_mask(operand) && !walk.is_contiguous(at));
        if !array.is_viewable_as(dtype) || bias != 0 || has_gaps {
            stages.push((at, Stage::new(array.is_swapped, dtype, bias)));
            bytes += rows * columns * dtype.bytes;
        }
    }
    let chunk = chunk_systems(plan, bytes, walk.len());
    let mut statuses: SmallVec<[i32; LEAST_SYSTEMS]> = smallvec![0; chunk];

    for run in 0..walk.runs() {
        for start in (0..walk.len()).step_by(chunk) {
            let values = &mut statuses[..chunk.min(walk.len() - start)];
            let (mut pieces, first) = walk.pieces(run, start..start + values.len());
            for (at, stage) in &mut stages {
                // SAFETY: passed on from the caller.
                pieces[*at] = unsafe { stage.convert(pieces[*at]) };
            }
            if plan.is_masked {
                values.fill(0);
            }
            pieces.push(Piece {
                operand: plan::STATUS,
                address: values.as_mut_ptr().expose_provenance(),
                dtype: Dtype::INT32,
                shape: [values.len(), 1, 1],
                strides: [size_of::<i32>() as isize; 3],
            });
            // SAFETY: each piece is the caller's and can be viewed, or else is our own.
            unsafe { solvers::run(plan, &pieces, None) }?;
            // Unlike a search, this fold is vectorised.
            let has_failures = values.iter().fold(0, |any, status| any | status) != 0;
            if has_failures {
                // SAFETY: the operation has just run on them.
                unsafe { nan::propagate(plan.op, &pieces, values) };
            }
            report(Statuses { values, has_failures, first, step: walk.step() })?;
        }
    }
    Ok(())
}

/// The systems in a chunk of a run of `len`, if each needs `bytes` of our own memory.
fn chunk_systems(plan: &Plan, bytes: usize, len: usize) -> usize {
    static THREADS: LazyLock<usize> = LazyLock::new(default_threads);
    if len <= LEAST_SYSTEMS {
        return len;
    }
    let by_work = CHUNK_FLOPS / plan.op.flops(plan.dims).max(1);
    let share = (CHUNK_BYTES / bytes).min(by_work as usize).max(LEAST_SYSTEMS);
    len.min(*THREADS << share.ilog2())
}

/// Enqueues a plan that is not empty.
///
/// # Safety
/// `arrays` must be the plan's inputs and then its checked outputs, in memory of the queue's GPU
/// that is valid until the work is done.
pub(crate) unsafe fn run_on_gpu(plan: &Plan, arrays: &[Array], queue: &Queue) -> Result<()> {
    for (operand, array) in plan.operands().zip(arrays) {
        let (name, dtype) = (operand.name, plan.dtype(operand));
        if !array.is_viewable_as(dtype) {
            return Err(Error::Value(format!("on a GPU, {name} must be an aligned {dtype} array")));
        }
    }
    let walk = Walk::new(plan, arrays, Along::Last);
    (0..walk.runs()).try_for_each(|run| {
        // SAFETY: passed on from the caller.
        unsafe { solvers::run(plan, &walk.pieces(run, 0..walk.len()).0, Some(queue)) }
    })
}
