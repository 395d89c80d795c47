//! `lanesolve._native`, which runs any operation of the table on arrays that broadcast.
//!
//! Names, shapes and types all come from the table, so a new method needs nothing here. The
//! functions that users call are in the Python package beside it.
//!
//! Each module builds on those before it: `error`, `dtype` and `array` describe data; `plan` checks
//! a call; `walk` divides its batch into pieces that `solvers` can run; `batch` runs them all, with
//! `staging` before each and `nan` after. `ndarrays`, `dlpack` and `xla` are the three ways in.

mod array;
mod batch;
mod dlpack;
mod dtype;
mod error;
mod nan;
mod ndarrays;
mod plan;
mod solvers;
mod staging;
mod walk;
mod xla;

use std::ptr::NonNull;

use lanesolve::internals::ops::{Flags, Op, Operand};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyCapsule, PyTuple};

use crate::array::Array;
use crate::dtype::Dtype;
use crate::plan::{Plan, RawSettings};

/// The shape of an array, and the name of its type.
type Form = (Vec<usize>, String);

/// An operation of the table. Its methods are documented in `_native.pyi`.
#[pyclass(frozen, module = "lanesolve._native")]
struct Routine(Op);

#[pymethods]
impl Routine {
    #[new]
    fn new(name: &str) -> PyResult<Self> {
        Ok(Self(plan::op_named(name)?))
    }

    #[getter]
    fn inputs(&self) -> Vec<(&'static str, usize)> {
        plan::inputs(self.0).map(name_and_rank).collect()
    }

    #[getter]
    fn outputs(&self) -> Vec<(&'static str, usize)> {
        plan::outputs(self.0).map(name_and_rank).collect()
    }

    #[getter]
    fn flags(&self) -> u32 {
        self.0.flags().bits()
    }

    fn plan(&self, inputs: Vec<Form>, settings: RawSettings) -> PyResult<(Vec<Form>, Vec<Form>)> {
        let arrays = plan::inputs(self.0).zip(&inputs).map(|(operand, (shape, dtype))| {
            Ok(Array::packed(0, Dtype::named(operand.name, dtype)?, shape))
        });
        let plan = Plan::new(self.0, &arrays.collect::<PyResult<Vec<_>>>()?, settings)?;
        let form = |operand| (plan.shape(operand).to_vec(), plan.dtype(operand).to_string());
        let mut forms = Vec::from_iter(plan.operands().map(form));
        let outputs = forms.split_off(inputs.len());
        Ok((forms, outputs))
    }

    fn run_on_host<'py>(
        &self,
        inputs: &Bound<'py, PyTuple>,
        settings: RawSettings,
        on_failure: &Bound<'py, PyAny>,
        out: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        ndarrays::run(self.0, inputs, settings, on_failure, out)
    }

    fn run_on_gpu(
        &self,
        py: Python<'_>,
        inputs: Vec<Bound<'_, PyCapsule>>,
        outputs: Vec<Bound<'_, PyCapsule>>,
        settings: RawSettings,
        stream: usize,
    ) -> PyResult<()> {
        dlpack::run(py, self.0, &inputs, &outputs, settings, stream)
    }
}

fn name_and_rank(operand: &Operand) -> (&'static str, usize) {
    (operand.name, plan::core(operand).count())
}

fn capsule(py: Python<'_>, handler: xla::Handler) -> PyResult<Bound<'_, PyCapsule>> {
    let handler = NonNull::new(handler as *mut _).expect("a function has an address");
    // SAFETY: a function lives as long as its module, which Python never unloads.
    unsafe { PyCapsule::new_with_pointer(py, handler, c"lanesolve.xla_handler") }
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let (py, mut handlers) = (module.py(), Vec::new());
    for (platform, handler) in xla::HANDLERS {
        handlers.push((platform, capsule(py, handler)?));
    }
    let flags = Flags::all().iter_names().map(|(name, flag)| (name, flag.bits()));
    let flags =
        flags.chain([("PIVOTS_FROM_ZERO", plan::PIVOTS_FROM_ZERO), ("ONE_LOWER", plan::ONE_LOWER)]);
    module.add("FLAGS", flags.into_py_dict(py)?)?;
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add("XLA_HANDLERS", handlers.into_py_dict(py)?)?;
    module.add_class::<Routine>()
}
