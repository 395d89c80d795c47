//! The handlers that XLA calls for `lanesolve.jax`, on its own threads and without the GIL.
//!
//! A call has two attributes: `operation`, its name, and `settings`, an array of `f64`. Its buffers
//! are packed, and have the types that the plan asks for.

mod sys;

use std::ffi::CString;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{ptr, slice};

use lanesolve::internals::ops::Op;

use self::sys::{CallFrame, Header, Outcome, Query};
use crate::array::Array;
use crate::batch;
use crate::dtype::{self, Dtype};
use crate::error::{Error, Result};
use crate::plan::{self, Plan, RawSettings};
use crate::solvers::Gpu;

pub(crate) type Handler = unsafe extern "C" fn(*mut CallFrame) -> Outcome;

/// The handler for each of XLA's platforms.
pub(crate) const HANDLERS: [(&str, Handler); 3] = [("cpu", cpu), ("CUDA", cuda), ("ROCM", rocm)];

macro_rules! handlers {
    ($($name:ident = $backend:expr),*) => {$(
        unsafe extern "C" fn $name(frame: *mut CallFrame) -> Outcome {
            // SAFETY: XLA passes a valid frame.
            unsafe { handle(&*frame, $backend) }
        }
    )*};
}

handlers!(cpu = None, cuda = Some("cuda"), rocm = Some("hip"));

/// # Safety
/// `frame` must be XLA's, for a GPU of `backend` or else for the CPU.
unsafe fn handle(frame: &CallFrame, backend: Option<&'static str>) -> Outcome {
    // SAFETY: the frame's pointers are valid, and only the named kind of extension has metadata.
    unsafe {
        let extension = frame.header.extension;
        if !extension.is_null() && (*extension).kind == sys::METADATA_EXTENSION {
            let metadata = &mut *(*extension).metadata;
            metadata.version =
                sys::Version { header: Header::of::<sys::Version>(), numbers: sys::VERSION };
            metadata.traits = 0;
            return ptr::null_mut();
        }
    }
    // SAFETY: passed on from the caller.
    let message = match catch_unwind(AssertUnwindSafe(|| unsafe { run(frame, backend) })) {
        Ok(Ok(())) => return ptr::null_mut(),
        Ok(Err(error)) => CString::new(format!("lanesolve: {error}")).unwrap_or_default(),
        Err(_) => c"lanesolve: internal error".to_owned(),
    };
    let (header, code) = (Header::of::<sys::NewError>(), sys::INVALID_ARGUMENT);
    // SAFETY: XLA copies the message.
    unsafe {
        ((*frame.api).create_error)(&mut sys::NewError { header, message: message.as_ptr(), code })
    }
}

/// # Safety
/// As for [`handle`].
unsafe fn run(frame: &CallFrame, backend: Option<&'static str>) -> Result<()> {
    // SAFETY: passed on from the caller.
    let ((op, settings), mut arrays, outputs) = unsafe {
        (attributes(&frame.attributes)?, buffers(&frame.arguments)?, buffers(&frame.results)?)
    };
    let plan = Plan::new(op, &arrays, settings)?;
    if outputs.len() != plan::outputs(op).count() {
        return Err(Error::Value(format!("{} cannot give {} outputs", op.name(), outputs.len())));
    }
    plan::outputs(op).zip(&outputs).try_for_each(|(it, array)| plan.check_output(it, array))?;
    // Python leaves out an empty call, unless it is `vmap` that empties the batch.
    if plan.is_empty {
        return Ok(());
    }
    arrays.extend(outputs);
    let (all, rest) = arrays.split_last().expect("every operation has statuses");
    // SAFETY: XLA's buffers last for the call, and on a GPU for the work on the call's stream.
    unsafe {
        let Some(backend) = backend else {
            return batch::run_on_host(&plan, rest, |statuses| {
                statuses.store(all);
                Ok(())
            });
        };
        let gpu = Gpu(backend, query(frame, (*frame.api).get_ordinal)?);
        batch::run_on_gpu(&plan, &arrays, &gpu.queue(query(frame, (*frame.api).get_stream)?)?)
    }
}

/// # Safety
/// `get` must be a function of the frame's API.
unsafe fn query<T: Default>(
    frame: &CallFrame,
    get: unsafe extern "C" fn(*mut Query<T>) -> Outcome,
) -> Result<T> {
    let header = Header::of::<Query<T>>();
    let mut query = Query { header, context: frame.context, answer: T::default() };
    // SAFETY: passed on from the caller.
    match unsafe { get(&mut query) }.is_null() {
        true => Ok(query.answer),
        false => Err(Error::Value("XLA does not name the call's GPU and stream".into())),
    }
}

/// # Safety
/// They must be XLA's.
unsafe fn attributes(attributes: &sys::Attributes) -> Result<(Op, RawSettings)> {
    let misfit = || Error::Value("the call's attributes are not an operation and settings".into());
    // SAFETY: XLA's arrays have the lengths that it states, and an attribute's kind gives its type.
    unsafe {
        let [sys::STRING, sys::ARRAY] = items(attributes.kinds, attributes.len) else {
            return Err(misfit());
        };
        let name = &*(*attributes.items).cast::<sys::Bytes>();
        let &sys::Numbers { dtype: sys::F64, len, data } = &*(*attributes.items.add(1)).cast()
        else {
            return Err(misfit());
        };
        let op = plan::op_named(&String::from_utf8_lossy(items(name.data, name.len)))?;
        Ok((op, items(data, len).try_into().map_err(|_| misfit())?))
    }
}

/// # Safety
/// They must be XLA's.
unsafe fn buffers(buffers: &sys::Buffers) -> Result<Vec<Array>> {
    let describe = |buffer: &sys::Buffer| {
        let name = match buffer.dtype {
            sys::PRED => "bool",
            sys::S32 => "int32",
            sys::F32 => "float32",
            sys::F64 => "float64",
            sys::C64 => "complex64",
            sys::C128 => "complex128",
            other => return Err(dtype::refusal("a buffer", other)),
        };
        // SAFETY: a buffer has a side for each axis.
        let shape = unsafe { items(buffer.shape, buffer.rank) };
        Ok(Array::packed(buffer.data.expose_provenance(), Dtype::named("a buffer", name)?, shape))
    };
    // SAFETY: each item is a buffer.
    unsafe { items(buffers.items, buffers.len).iter().map(|&it| describe(&*it)).collect() }
}

/// # Safety
/// As for [`slice::from_raw_parts`], but `start` may be null if there are none.
unsafe fn items<'a, T>(start: *const T, len: usize) -> &'a [T] {
    // SAFETY: passed on from the caller.
    if len == 0 { &[] } else { unsafe { slice::from_raw_parts(start, len) } }
}
