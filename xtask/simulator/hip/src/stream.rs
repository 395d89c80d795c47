//! Streams and events.
//!
//! ROCm looks at the stream that last recorded an event even after it has been freed, and then
//! fails now and again (issue 157 of ROCm/clr). Here that always fails.

use lanesolve_sim_core::Handle;

use crate::call::{Out, current, exports, give, require};

const NON_BLOCKING: u32 = 1;
const BLOCKING_SYNC: u32 = 1;
const DISABLE_TIMING: u32 = 2;

exports! {
    fn hipStreamCreateWithFlags(out: Out<Handle>, flags: u32) |driver| {
        require(flags & !NON_BLOCKING == 0)?;
        give(out, || driver.create_stream(current(), flags != NON_BLOCKING))
    }

    fn hipStreamDestroy(stream: Handle) |driver| {
        driver.destroy_stream(stream)
    }

    fn hipStreamSynchronize(stream: Handle) |driver| {
        driver.synchronise_stream(current(), stream)
    }

    fn hipStreamQuery(stream: Handle) |driver| {
        driver.query_stream(current(), stream)
    }

    fn hipStreamWaitEvent(stream: Handle, event: Handle, flags: u32) |driver| {
        require(flags == 0)?;
        driver.check_recorder(event)?;
        driver.wait_event(current(), stream, event)
    }

    fn hipEventCreateWithFlags(out: Out<Handle>, flags: u32) |driver| {
        require(flags & !(BLOCKING_SYNC | DISABLE_TIMING) == 0)?;
        give(out, || driver.create_event(current(), flags & DISABLE_TIMING == 0))
    }

    fn hipEventDestroy(event: Handle) |driver| {
        driver.destroy_event(event)
    }

    fn hipEventRecord(event: Handle, stream: Handle) |driver| {
        driver.record(current(), stream, event)
    }

    fn hipEventQuery(event: Handle) |driver| {
        driver.check_recorder(event)?;
        driver.query_event(event)
    }

    fn hipEventSynchronize(event: Handle) |driver| {
        driver.check_recorder(event)?;
        driver.synchronise_event(event)
    }

    fn hipEventElapsedTime(out: Out<f32>, start: Handle, end: Handle) |driver| {
        give(out, || driver.elapsed(start, end))
    }
}
