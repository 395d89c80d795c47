//! Streams and events.

use lanesolve_sim_core::{Error, Handle};

use super::status::Status;
use super::{Out, context_call, give, require};

const NON_BLOCKING: u32 = 1;
const DISABLE_TIMING: u32 = 2;

#[unsafe(no_mangle)]
extern "C" fn cuStreamCreate(out: Out<'_, Handle>, flags: u32) -> Status {
    context_call("cuStreamCreate", |driver, device| {
        require(flags <= NON_BLOCKING, Error::InvalidValue)?;
        give(out, || driver.create_stream(device, flags != NON_BLOCKING))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamDestroy_v2(handle: Handle) -> Status {
    context_call("cuStreamDestroy", |driver, _| driver.destroy_stream(handle))
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamSynchronize(on: Handle) -> Status {
    context_call("cuStreamSynchronize", |driver, device| driver.synchronise_stream(device, on))
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamQuery(on: Handle) -> Status {
    context_call("cuStreamQuery", |driver, device| driver.query_stream(device, on))
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamWaitEvent(on: Handle, event: Handle, flags: u32) -> Status {
    context_call("cuStreamWaitEvent", |driver, device| {
        require(flags == 0, Error::InvalidValue)?;
        driver.wait_event(device, on, event)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventCreate(out: Out<'_, Handle>, flags: u32) -> Status {
    context_call("cuEventCreate", |driver, device| {
        require(flags < 4, Error::InvalidValue)?;
        give(out, || driver.create_event(device, flags & DISABLE_TIMING == 0))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventDestroy_v2(event: Handle) -> Status {
    context_call("cuEventDestroy", |driver, _| driver.destroy_event(event))
}

#[unsafe(no_mangle)]
extern "C" fn cuEventRecord(event: Handle, on: Handle) -> Status {
    context_call("cuEventRecord", |driver, device| driver.record(device, on, event))
}

#[unsafe(no_mangle)]
extern "C" fn cuEventQuery(event: Handle) -> Status {
    context_call("cuEventQuery", |driver, _| driver.query_event(event))
}

#[unsafe(no_mangle)]
extern "C" fn cuEventSynchronize(event: Handle) -> Status {
    context_call("cuEventSynchronize", |driver, _| driver.synchronise_event(event))
}

#[unsafe(no_mangle)]
extern "C" fn cuEventElapsedTime(out: Out<'_, f32>, start: Handle, end: Handle) -> Status {
    context_call("cuEventElapsedTime", |driver, _| give(out, || driver.elapsed(start, end)))
}
