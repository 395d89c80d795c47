//! Stream capture and graphs.

use lanesolve_sim_core::{CaptureMode, Handle};

use crate::call::{Out, current, exports, give};

exports! {
    fn hipThreadExchangeStreamCaptureMode(mode: Option<&mut u32>) |_| {
        CaptureMode::exchange(mode)
    }

    fn hipStreamBeginCapture(stream: Handle, mode: u32) |driver| {
        driver.begin_capture(current(), stream, mode)
    }

    fn hipStreamEndCapture(stream: Handle, graph: Out<Handle>) |driver| {
        give(graph, || driver.end_capture(current(), stream))
    }

    fn hipStreamIsCapturing(stream: Handle, status: Out<u32>) |driver| {
        give(status, || Ok(driver.capture_info(current(), stream)?.0))
    }

    fn hipStreamGetCaptureInfo(stream: Handle, status: Out<u32>, id: Out<u64>) |driver| {
        let info = driver.capture_info(current(), stream)?;
        id.map(|id| id.write(info.1));
        give(status, || Ok(info.0))
    }

    fn hipGraphInstantiateWithFlags(out: Out<Handle>, graph: Handle, _flags: u64) |driver| {
        give(out, || driver.instantiate(graph))
    }

    fn hipGraphLaunch(executable: Handle, stream: Handle) |driver| {
        driver.launch_graph(current(), stream, executable)
    }

    fn hipGraphDestroy(graph: Handle) |driver| {
        driver.destroy_graph(graph)
    }

    fn hipGraphExecDestroy(executable: Handle) |driver| {
        driver.destroy_executable(executable)
    }
}
