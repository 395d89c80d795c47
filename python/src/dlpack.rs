//! Enqueues an operation on GPU arrays that other libraries export through DLPack.
//!
//! The capsules are read and not consumed, so each still releases its tensor when Python drops it.
//! That may be before the kernel has run, as with any work on the array's own stream.

use std::slice;

use dlpack_ffi::{
    DLDataTypeCode as Code, DLDeviceType, DLManagedTensor, DLManagedTensorVersioned,
    DLPACK_FLAG_BITMASK_IS_COPIED, DLPACK_FLAG_BITMASK_READ_ONLY, DLPACK_MAJOR_VERSION, DLTensor,
};
use lanesolve::internals::ops::{Op, Operand};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::array::{Array, Axes};
use crate::batch;
use crate::dtype::{self, Dtype, Kind};
use crate::error::Error;
use crate::plan::{self, Plan, RawSettings};
use crate::solvers::Gpu;

pub(crate) fn run(
    py: Python<'_>,
    op: Op,
    inputs: &[Bound<'_, PyCapsule>],
    outputs: &[Bound<'_, PyCapsule>],
    settings: RawSettings,
    stream: usize,
) -> PyResult<()> {
    let mut first_gpu = None;
    let mut read = |(operand, capsule): (&Operand, _)| {
        let (array, gpu) = describe(operand, capsule)?;
        match *first_gpu.get_or_insert(gpu) {
            first if first == gpu => PyResult::Ok(array),
            first => Err(Error::Value(format!("the arrays are on both {first} and {gpu}")).into()),
        }
    };
    let inputs = plan::inputs(op).zip(inputs).map(&mut read).collect::<PyResult<Vec<_>>>()?;
    let outputs = plan::outputs(op).zip(outputs).map(&mut read).collect::<PyResult<Vec<_>>>()?;
    let plan = Plan::new(op, &inputs, settings)?;
    for (operand, output) in plan::outputs(op).zip(&outputs) {
        plan.check_output(operand, output)?;
        let mut inputs = plan::inputs(op).zip(&inputs);
        if let Some((input, _)) = inputs.find(|(it, array)| plan::clobbers(output, it, array)) {
            let why = format!("out overlaps {}, and is not the very same view", input.name);
            return Err(Error::Value(why).into());
        }
    }
    let Some(gpu) = first_gpu.filter(|_| !plan.is_empty) else { return Ok(()) };
    let arrays = [inputs, outputs].concat();
    // SAFETY: the producers have made the arrays ready for their own stream, which this is.
    Ok(py.detach(|| unsafe { batch::run_on_gpu(&plan, &arrays, &gpu.queue(stream)?) })?)
}

fn describe(operand: &Operand, capsule: &Bound<'_, PyCapsule>) -> PyResult<(Array, Gpu)> {
    let (tensor, name) = (tensor(operand, capsule)?, operand.name);
    let vendor = match tensor.device.device_type {
        DLDeviceType::kDLCUDA | DLDeviceType::kDLCUDAManaged => "cuda",
        DLDeviceType::kDLROCM => "hip",
        _ => return Err(Error::Value(format!("{name} is not on a CUDA or ROCm GPU")).into()),
    };
    let kind = match Code(tensor.dtype.code.into()) {
        _ if tensor.dtype.lanes != 1 => None,
        Code::kDLBool => Some(Kind::Bool),
        Code::kDLInt => Some(Kind::Signed),
        Code::kDLFloat => Some(Kind::Float),
        Code::kDLComplex => Some(Kind::Complex),
        _ => None,
    };
    let dtype = kind.and_then(|kind| Dtype::new(kind, usize::from(tensor.dtype.bits) / 8));
    let dtype = dtype.ok_or_else(|| dtype::refusal(name, format_args!("{:?}", tensor.dtype)))?;

    // SAFETY: the shape and the strides have a number for each axis, unless they are null.
    let [shape, strides] = [tensor.shape, tensor.strides]
        .map(|it| (!it.is_null()).then(|| unsafe { slice::from_raw_parts(it, tensor.ndim as _) }));
    let shape = Axes::from_iter(shape.unwrap_or_default().iter().map(|&len| len as usize));
    let address = tensor.data.expose_provenance() + tensor.byte_offset as usize;
    let in_bytes = |&stride: &i64| stride as isize * dtype.bytes as isize;
    let array = match strides {
        Some(strides) => Array::strided(address, dtype, &shape, strides.iter().map(in_bytes)),
        None => Array::packed(address, dtype, &shape),
    };
    Ok((array, Gpu(vendor, tensor.device.device_id)))
}

/// The tensor in a capsule of either version. Its pointers last as long as the capsule.
fn tensor(operand: &Operand, capsule: &Bound<'_, PyCapsule>) -> PyResult<DLTensor> {
    const VERSIONED: Option<&std::ffi::CStr> = Some(c"dltensor_versioned");
    if !capsule.is_valid_checked(VERSIONED) {
        let managed = capsule.pointer_checked(Some(c"dltensor"))?.cast::<DLManagedTensor>();
        // SAFETY: the capsule's name gives its type.
        return Ok(unsafe { managed.as_ref() }.dl_tensor);
    }
    // SAFETY: as above. Every version of the struct starts with its number.
    let managed: &DLManagedTensorVersioned =
        unsafe { capsule.pointer_checked(VERSIONED)?.cast().as_ref() };
    let unwritable = u64::from(DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED);
    match managed.version.major {
        DLPACK_MAJOR_VERSION if operand.is_output() && managed.flags & unwritable != 0 => {
            Err(Error::Value("out is read-only".into()).into())
        }
        DLPACK_MAJOR_VERSION => Ok(managed.dl_tensor),
        major => Err(Error::Value(format!("{} uses DLPack {major}, not 1", operand.name)).into()),
    }
}
