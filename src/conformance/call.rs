//! Makes one call of any operation, and checks that it wrote nothing but its results.

use anyhow::{Context, Result, ensure};
use lanesolve_ops::{Access, Operand, Role, Scalar};

use super::arrangement::{Arranged, Arrangement, filler};
use super::batch::{Batch, Operands, ROLES};
use super::masking::Masking;
use super::number::{Entry, Real, same_bits};
use crate::view::AnyView;
use crate::{Buffer, Field, Solver, Stream, Timing, View, ViewMut};

/// How a batch is handed to the solver. None of it may change a bit of the answer.
#[derive(Clone, Copy, Debug)]
pub(super) struct Form {
    /// One for each role. The statuses are always packed, and so is an output that is shared.
    pub(super) arrangements: [Arrangement; ROLES],
    /// Whether the result replaces an input, where the operation allows that.
    pub(super) in_place: bool,
    /// In the device's buffers and on a stream, instead of in host memory.
    pub(super) on_device: bool,
    /// The solver that is given this form must have that mask.
    pub(super) masking: Option<Masking>,
}

impl Form {
    pub(super) const PACKED: Self = Self::all(Arrangement::Packed);

    pub(super) const fn all(arrangement: Arrangement) -> Self {
        Self {
            arrangements: [arrangement; ROLES],
            in_place: false,
            on_device: false,
            masking: None,
        }
    }
}

/// Where a call's operands are stored.
pub(super) trait Memory {
    type Array<E: Entry>;

    fn store<E: Entry>(&self, values: &[E]) -> Result<Self::Array<E>>;
    fn load<E: Entry>(&self, array: Self::Array<E>) -> Result<Vec<E>>;
    fn view<E: Entry>(array: &Self::Array<E>) -> View<'_, E>;
    fn view_mut<E: Entry>(array: &mut Self::Array<E>) -> ViewMut<'_, E>;
}

/// A stream stores them on its device. The CPU's buffers are ordinary host memory.
impl Memory for Stream {
    type Array<E: Entry> = Buffer<E>;

    fn store<E: Entry>(&self, values: &[E]) -> Result<Buffer<E>> {
        let mut buffer = self.device().buffer(values.len())?;
        self.upload(values, &mut buffer)?;
        Ok(buffer)
    }

    fn load<E: Entry>(&self, array: Buffer<E>) -> Result<Vec<E>> {
        let mut values = filler(array.len());
        self.download(&array, &mut values)?;
        Ok(values)
    }

    fn view<E: Entry>(array: &Buffer<E>) -> View<'_, E> {
        array.into()
    }

    fn view_mut<E: Entry>(array: &mut Buffer<E>) -> ViewMut<'_, E> {
        array.into()
    }
}

/// Runs `batch` with its operands in `memory`, and gives the outputs. The solver must be for the
/// batch's scalar.
pub(super) fn call<T: Real, M: Memory>(
    memory: &M,
    solver: &Solver<impl Field, impl Timing>,
    batch: &Batch<T>,
    form: Form,
) -> Result<Operands<T>> {
    let (operands, inputs) = (batch.op.operands(), &batch.inputs);
    let replaced = operands.iter().find(|it| form.in_place && it.access == Access::Replaceable);
    let (mut reals, mut complexes, mut integers) = (Vec::new(), Vec::new(), Vec::new());
    for operand in operands.iter().filter(|&it| Some(it) != replaced) {
        let shape = operand.shape(inputs.systems, batch.dims);
        let source = replaced.filter(|_| operand.role == Role::X).unwrap_or(operand).role as usize;
        if operand.role.is_integer() {
            integers.push(Stored::new(memory, operand, &inputs.integers[source], shape, form)?);
        } else if operand.scalar(batch.scalar()).is_some_and(Scalar::is_complex) {
            let values: Vec<T::Complex> = bytemuck::pod_collect_to_vec(&inputs.reals[source]);
            complexes.push(Stored::new(memory, operand, &values, shape, form)?);
        } else {
            reals.push(Stored::new(memory, operand, &inputs.reals[source], shape, form)?);
        }
    }
    let mut views = [const { None }; ROLES];
    reals.iter_mut().try_for_each(|it| it.lend(&mut views))?;
    complexes.iter_mut().try_for_each(|it| it.lend(&mut views))?;
    integers.iter_mut().try_for_each(|it| it.lend(&mut views))?;
    let views = Vec::from_iter(operands.iter().map(|it| views[it.role as usize].take()));
    solver.run_with(batch.op, batch.flags, batch.tolerance, &views)?;

    let mut outputs = Operands { systems: inputs.systems, ..Operands::default() };
    reals.into_iter().try_for_each(|it| it.collect(memory, &mut outputs.reals))?;
    complexes.into_iter().try_for_each(|it| it.collect(memory, &mut outputs.reals))?;
    integers.into_iter().try_for_each(|it| it.collect(memory, &mut outputs.integers))?;
    Ok(outputs)
}

/// One operand, in its layout and in its memory.
struct Stored<E: Entry, M: Memory> {
    operand: &'static Operand,
    arranged: Arranged<E>,
    array: M::Array<E>,
}

impl<E: Entry, M: Memory> Stored<E, M> {
    /// An output that has no `values` starts as [`filler`].
    fn new(
        memory: &M,
        operand: &'static Operand,
        values: &[E],
        shape: [usize; 3],
        form: Form,
    ) -> Result<Self> {
        let values = if values.is_empty() { &filler(shape.iter().product()) } else { values };
        let arrangement = match form.arrangements[operand.role as usize] {
            _ if operand.role == Role::Status => Arrangement::Packed,
            Arrangement::Shared if operand.is_output() => Arrangement::Packed,
            other => other,
        };
        let mask = form.masking.map(|it| it.mask(shape[0]));
        let arranged = Arranged::new(values, shape, arrangement, mask.as_deref());
        Ok(Self { operand, array: memory.store(&arranged.memory)?, arranged })
    }

    fn lend<'a>(&'a mut self, views: &mut [Option<AnyView<'a>>]) -> Result<()> {
        let (array, layout) = (&mut self.array, self.arranged.layout);
        views[self.operand.role as usize] = Some(match self.operand.is_output() {
            true => ViewMut::new(M::view_mut(array), layout)?.into(),
            false => View::new(M::view(array), layout)?.into(),
        });
        Ok(())
    }

    /// Puts an output among `outputs`, or checks that an input has not changed.
    fn collect<Part: Entry>(self, memory: &M, outputs: &mut [Vec<Part>]) -> Result<()> {
        let (after, name) = (memory.load(self.array)?, self.operand.name);
        if self.operand.is_output() {
            let packed = self.arranged.gather(after);
            let packed =
                packed.with_context(|| format!("the call wrote between the entries of {name}"))?;
            outputs[self.operand.role as usize] = bytemuck::pod_collect_to_vec(&packed);
        } else {
            ensure!(same_bits(&after, &self.arranged.memory), "the call changed {name}");
        }
        Ok(())
    }
}
