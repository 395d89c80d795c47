//! Stream capture and graphs. As in CUDA, a stream's handle is enough: no context need be current.

use lanesolve_sim_core::{CaptureMode, Handle};

use super::status::Status;
use super::{Out, call, current, give};

/// The device whose default streams the handles 0, 1 and 2 stand for.
fn device() -> usize {
    current().unwrap_or(0)
}

#[unsafe(no_mangle)]
extern "C" fn cuThreadExchangeStreamCaptureMode(mode: Option<&mut u32>) -> Status {
    call("cuThreadExchangeStreamCaptureMode", |_| CaptureMode::exchange(mode))
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamBeginCapture_v2(on: Handle, mode: u32) -> Status {
    call("cuStreamBeginCapture", |driver| driver.begin_capture(device(), on, mode))
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamEndCapture(on: Handle, graph: Out<'_, Handle>) -> Status {
    call("cuStreamEndCapture", |driver| give(graph, || driver.end_capture(device(), on)))
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamIsCapturing(on: Handle, status: Out<'_, u32>) -> Status {
    cuStreamGetCaptureInfo(on, status, None)
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamGetCaptureInfo(on: Handle, status: Out<'_, u32>, id: Out<'_, u64>) -> Status {
    call("cuStreamGetCaptureInfo", |driver| {
        let info = driver.capture_info(device(), on)?;
        id.map(|id| id.write(info.1));
        give(status, || Ok(info.0))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphInstantiateWithFlags(out: Out<'_, Handle>, graph: Handle, _: u64) -> Status {
    call("cuGraphInstantiateWithFlags", |driver| give(out, || driver.instantiate(graph)))
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphLaunch(executable: Handle, on: Handle) -> Status {
    call("cuGraphLaunch", |driver| driver.launch_graph(device(), on, executable))
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphDestroy(graph: Handle) -> Status {
    call("cuGraphDestroy", |driver| driver.destroy_graph(graph))
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphExecDestroy(executable: Handle) -> Status {
    call("cuGraphExecDestroy", |driver| driver.destroy_executable(executable))
}
