//! Runs an operation on NumPy's arrays: allocates the results, releases the GIL, and raises for the
//! systems that failed.

use std::time::{Duration, Instant};

use lanesolve::internals::ops::{Op, Operand, Role};
use numpy::npyffi::{NPY_ARRAY_WRITEABLE, PY_ARRAY_API};
use numpy::prelude::*;
use numpy::{Complex32, Complex64, PyArrayDescr, PyUntypedArray};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};
use smallvec::SmallVec;

use crate::array::Array;
use crate::batch::{self, Statuses};
use crate::dtype::{self, Dtype, Kind};
use crate::error::Error;
use crate::plan::{self, Plan, RawSettings};

/// How long a batch runs before it takes the GIL back to look for Ctrl-C.
const SIGNAL_PERIOD: Duration = Duration::from_millis(100);

type Ndarray<'py> = Bound<'py, PyUntypedArray>;

/// What becomes of a call's statuses.
enum Policy {
    Ignore,
    Keep(Array),
    /// Positive statuses are failures, and perhaps negative ones too.
    Raise {
        for_non_finite: bool,
        places: Vec<usize>,
        statuses: Vec<i32>,
    },
}

pub(crate) fn run<'py>(
    op: Op,
    inputs: &Bound<'py, PyTuple>,
    settings: RawSettings,
    on_failure: &Bound<'py, PyAny>,
    out: Option<&Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyTuple>> {
    let py = inputs.py();
    let mut arrays = SmallVec::<[Array; 4]>::new();
    for (operand, input) in plan::inputs(op).zip(inputs) {
        arrays.push(describe(operand.name, input.cast()?)?);
    }
    let plan = Plan::new(op, &arrays, settings)?;

    let (mut results, mut copies) = (SmallVec::<[_; 4]>::new(), Vec::new());
    for operand in plan::outputs(op).filter(|operand| operand.role != Role::Status) {
        let (result, array) = match out {
            Some(out) if operand.role == Role::X => (out.clone(), adopt(&plan, operand, out)?),
            _ => allocate(py, &plan, operand)?,
        };
        results.push(result);
        if out.is_some() {
            for ((operand, input), old) in plan::inputs(op).zip(inputs).zip(&mut arrays) {
                if plan::clobbers(&array, operand, old) {
                    let copy = input.call_method0("copy")?;
                    *old = describe(operand.name, copy.cast()?)?;
                    copies.push(copy);
                }
            }
        }
        arrays.push(array);
    }
    let mut policy = match on_failure.cast::<PyString>() {
        Ok(word) if word == "ignore" => Policy::Ignore,
        Ok(_) => {
            let (result, array) = allocate(py, &plan, plan::STATUS)?;
            results.push(result);
            Policy::Keep(array)
        }
        Err(_) => Policy::Raise {
            for_non_finite: on_failure.getattr(intern!(py, "covers_non_finite"))?.extract()?,
            places: Vec::new(),
            statuses: Vec::new(),
        },
    };

    if !plan.is_empty {
        let mut last_look = None;
        let report = |statuses: Statuses<'_>| {
            policy.apply(&statuses);
            if last_look.get_or_insert_with(Instant::now).elapsed() < SIGNAL_PERIOD {
                return Ok(());
            }
            last_look = None;
            Python::attach(|py| py.check_signals())
        };
        // SAFETY: `inputs`, `copies` and `results` keep the arrays alive.
        py.detach(|| unsafe { batch::run_on_host(&plan, &arrays, report) })?;
    }
    if let Policy::Raise { places, statuses, .. } = policy
        && !places.is_empty()
    {
        let (places, statuses) = (places.into_pyarray(py), statuses.into_pyarray(py));
        let batch = PyTuple::new(py, &plan.batch)?;
        return Err(PyErr::from_value(on_failure.call1((batch, places, statuses))?));
    }
    PyTuple::new(py, results.into_iter().map(|it| if out.is_some() { it } else { as_scalar(it) }))
}

impl Policy {
    fn apply(&mut self, chunk: &Statuses<'_>) {
        match self {
            // SAFETY: the array was allocated for this.
            Self::Keep(all) => unsafe { chunk.store(all) },
            Self::Raise { for_non_finite, places, statuses } if chunk.has_failures => {
                for (place, status) in chunk.iter() {
                    if status > 0 || status < 0 && *for_non_finite {
                        places.push(place);
                        statuses.push(status);
                    }
                }
            }
            _ => {}
        }
    }
}

fn describe(name: &str, ndarray: &Ndarray<'_>) -> PyResult<Array> {
    let descr = ndarray.dtype();
    let kind = match descr.kind() {
        b'b' => Some(Kind::Bool),
        b'u' => Some(Kind::Unsigned),
        b'i' => Some(Kind::Signed),
        b'f' => Some(Kind::Float),
        b'c' => Some(Kind::Complex),
        _ => None,
    };
    let dtype = kind.and_then(|kind| Dtype::new(kind, descr.itemsize()));
    let dtype = dtype.ok_or_else(|| dtype::refusal(name, &descr))?;
    // SAFETY: the object is an array.
    let address = unsafe { (*ndarray.as_array_ptr()).fields.data }.expose_provenance();
    let array = Array::strided(address, dtype, ndarray.shape(), ndarray.strides().iter().copied());
    Ok(Array { is_swapped: descr.is_native_byteorder() == Some(false), ..array })
}

/// Checks the caller's `out`.
fn adopt(plan: &Plan, operand: &Operand, out: &Bound<'_, PyAny>) -> PyResult<Array> {
    let Ok(ndarray) = out.cast::<PyUntypedArray>() else {
        return Err(Error::Type("out must be a NumPy array, as the inputs are".into()).into());
    };
    // SAFETY: the object is an array.
    if unsafe { (*ndarray.as_array_ptr()).fields.flags } & NPY_ARRAY_WRITEABLE == 0 {
        return Err(Error::Value("out is read-only".into()).into());
    }
    let array = describe("out", ndarray)?;
    plan.check_output(operand, &array)?;
    if plan.is_empty {
        out.call_method1("fill", (0,))?;
    }
    Ok(array)
}

fn allocate<'py>(
    py: Python<'py>,
    plan: &Plan,
    operand: &Operand,
) -> PyResult<(Bound<'py, PyAny>, Array)> {
    let (dtype, mut shape) = (plan.dtype(operand), plan.shape(operand));
    let descr = match (dtype.kind, dtype.part_bytes()) {
        (Kind::Float, 4) => PyArrayDescr::of::<f32>(py),
        (Kind::Float, _) => PyArrayDescr::of::<f64>(py),
        (Kind::Complex, 4) => PyArrayDescr::of::<Complex32>(py),
        (Kind::Complex, _) => PyArrayDescr::of::<Complex64>(py),
        _ => PyArrayDescr::of::<i32>(py),
    };
    let (rank, sides, descr) =
        (shape.len() as _, shape.as_mut_ptr().cast(), descr.into_dtype_ptr());
    // SAFETY: both functions read `rank` sides, take over `descr`, and give a new array or null.
    let ndarray = unsafe {
        let new = match plan.is_empty || plan.is_masked {
            true => PY_ARRAY_API.PyArray_Zeros(py, rank, sides, descr, 0),
            false => PY_ARRAY_API.PyArray_Empty(py, rank, sides, descr, 0),
        };
        Bound::from_owned_ptr_or_err(py, new)?.cast_into_unchecked()
    };
    let array = describe(operand.name, &ndarray)?;
    Ok((ndarray.into_any(), array))
}

/// An array without axes becomes a scalar, as NumPy's results do. Any other stays as it is.
fn as_scalar(ndarray: Bound<'_, PyAny>) -> Bound<'_, PyAny> {
    let py = ndarray.py();
    // SAFETY: the function takes over one reference to an array, and gives one back.
    unsafe { Bound::from_owned_ptr(py, PY_ARRAY_API.PyArray_Return(py, ndarray.into_ptr().cast())) }
}
