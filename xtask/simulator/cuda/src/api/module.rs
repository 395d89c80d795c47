//! Modules and launches.

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr;
use std::sync::{Mutex, OnceLock};

use lanesolve_sim_core::{Driver, Error, Handle, Launch};

use super::status::{INVALID_IMAGE, INVALID_PTX, Status, UNSUPPORTED_PTX_VERSION};
use super::{Out, context_call, device, give, give_text, require};
use crate::ptx::Module;

const ERROR_LOG_BUFFER: u32 = 5;
const ERROR_LOG_BUFFER_SIZE: u32 = 6;

type Edit = unsafe extern "C" fn(*const c_char) -> *const c_char;

static EDIT: OnceLock<Edit> = OnceLock::new();

/// Lets a test rewrite each module as it is loaded. The first hook stays.
///
/// # Safety
///
/// `edit` must map a C string to one that lives until its next call.
#[unsafe(no_mangle)]
unsafe extern "C" fn lanesolve_sim_edit_ptx(edit: Edit) {
    EDIT.get_or_init(|| edit);
}

/// A module's text after the test's edit. This runs outside the driver's lock, so an edit that
/// waits is like a long compilation: other threads' calls go on.
fn edited(image: &CStr) -> CString {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock();
    // SAFETY: an edit gives a C string, which lives until the next turn.
    EDIT.get().map_or(image, |edit| unsafe { CStr::from_ptr(edit(image.as_ptr())) }).to_owned()
}

/// The latest PTX that a driver knows.
fn ptx_version(driver: i32) -> i32 {
    match (driver / 1000, driver % 1000 / 10) {
        (10, minor) => 63 + minor,
        (12, minor @ 6..) => 79 + minor,
        (major, minor) => (major - 4) * 10 + minor,
    }
}

/// Decodes a module for a device, or gives the error and the compiler's log.
fn compile(driver: &Driver, sm: u32, image: &CStr) -> Result<Module, (Error, String)> {
    let text = image.to_str().map_err(|_| (INVALID_IMAGE, "the image is not PTX".to_owned()))?;
    let module = Module::decode(text).map_err(|log| (INVALID_PTX, log))?;
    if module.version as i32 > ptx_version(device::version(driver)) {
        let (major, minor) = (module.version / 10, module.version % 10);
        return Err((UNSUPPORTED_PTX_VERSION, format!("PTX {major}.{minor} needs a later driver")));
    }
    if module.sm > sm {
        return Err((INVALID_PTX, format!("PTX for sm_{} cannot run on sm_{sm}", module.sm)));
    }
    Ok(module)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleLoadDataEx(
    out: Out<'_, Handle>,
    image: *const c_char,
    count: u32,
    options: *const u32,
    values: *const *mut c_char,
) -> Status {
    let option = |wanted| {
        // SAFETY: the caller gives `count` options, and a value for each.
        (0..count as usize)
            .find_map(|at| unsafe { (*options.add(at) == wanted).then(|| *values.add(at)) })
    };
    // SAFETY: PTX ends with a NUL, and an ELF header holds one.
    let image = (!image.is_null()).then(|| edited(unsafe { CStr::from_ptr(image) }));
    context_call("cuModuleLoadData", |driver, device| {
        driver.check(device)?;
        let image = image.as_deref().ok_or(Error::InvalidValue)?;
        let module = compile(driver, driver.gpu(device)?.sm, image).map_err(|(error, log)| {
            eprintln!("simulator: {log}");
            if let Some((buffer, size)) =
                option(ERROR_LOG_BUFFER).zip(option(ERROR_LOG_BUFFER_SIZE))
            {
                // SAFETY: the caller gives a buffer of this size. One without room gets no log.
                let _ = unsafe { give_text(buffer, size.addr() as u32 as usize, &log) };
            }
            error
        })?;
        give(out, || driver.load_module(device, module.kernels))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleLoadData(out: Out<'_, Handle>, image: *const c_char) -> Status {
    // SAFETY: the contract is the same, without options.
    unsafe { cuModuleLoadDataEx(out, image, 0, ptr::null(), ptr::null()) }
}

#[unsafe(no_mangle)]
extern "C" fn cuModuleUnload(module: Handle) -> Status {
    context_call("cuModuleUnload", |driver, _| driver.unload_module(module))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleGetFunction(
    out: Out<'_, Handle>,
    module: Handle,
    name: *const c_char,
) -> Status {
    context_call("cuModuleGetFunction", |driver, _| {
        require(!name.is_null(), Error::InvalidValue)?;
        // SAFETY: the caller gives a C string.
        let name = unsafe { CStr::from_ptr(name) };
        give(out, || driver.function(module, &name.to_string_lossy()))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuOccupancyMaxActiveBlocksPerMultiprocessor(
    out: Out<'_, u32>,
    function: Handle,
    lanes: i32,
    shared: usize,
) -> Status {
    context_call("cuOccupancyMaxActiveBlocksPerMultiprocessor", |driver, _| {
        let shared = shared.try_into().unwrap_or(u32::MAX);
        give(out, || driver.occupancy(function, lanes.max(0) as u32, shared))
    })
}

type List = *const *const c_void;

/// # Safety
///
/// The lists must be as [`Driver::pack_args`] needs them.
unsafe fn enqueue(
    name: &'static str,
    function: Handle,
    shape: Launch,
    on: Handle,
    lists: (List, List),
) -> Status {
    context_call(name, |driver, device| {
        // SAFETY: the contract is the same. `CU_LAUNCH_PARAM_END` is null.
        let args = unsafe { driver.pack_args(function, lists.0, lists.1, 0) }?;
        driver.launch(device, on, function, Launch { args, ..shape })
    })
}

fn shape(grid: [u32; 3], block: [u32; 3], dynamic_shared_bytes: u32, cooperative: bool) -> Launch {
    Launch { grid, block, dynamic_shared_bytes, cooperative, args: Vec::new() }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuLaunchKernel(
    function: Handle,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    x: u32,
    y: u32,
    z: u32,
    shared: u32,
    on: Handle,
    params: List,
    extra: List,
) -> Status {
    let shape = shape([grid_x, grid_y, grid_z], [x, y, z], shared, false);
    // SAFETY: the caller gives the kernel's arguments.
    unsafe { enqueue("cuLaunchKernel", function, shape, on, (params, extra)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuLaunchCooperativeKernel(
    function: Handle,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    x: u32,
    y: u32,
    z: u32,
    shared: u32,
    on: Handle,
    params: List,
) -> Status {
    let shape = shape([grid_x, grid_y, grid_z], [x, y, z], shared, true);
    // SAFETY: the caller gives the kernel's arguments.
    unsafe { enqueue("cuLaunchCooperativeKernel", function, shape, on, (params, ptr::null())) }
}
