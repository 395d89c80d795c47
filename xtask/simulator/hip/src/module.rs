//! Modules and launches.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::sync::{Mutex, OnceLock};

use lanesolve_sim_amdgcn::{CodeObject, Line, runs_on};
use lanesolve_sim_core::{Driver, Error, Gpu, Handle, Launch};

use crate::call::{
    INVALID_IMAGE, NO_BINARY_FOR_GPU, Out, Result, call, current, exports, give, release, require,
    version,
};

/// `HIP_LAUNCH_PARAM_END`.
const END: usize = 3;

type Edit = unsafe extern "C" fn(*const c_char) -> *const c_char;

static EDIT: OnceLock<Edit> = OnceLock::new();

/// Lets a test rewrite the disassembly of each kernel as it is loaded. The first hook stays.
///
/// # Safety
///
/// `edit` must map a C string to one that lives until its next call.
#[unsafe(no_mangle)]
unsafe extern "C" fn lanesolve_sim_edit_amdgcn(edit: Edit) {
    EDIT.get_or_init(|| edit);
}

fn apply_edit(lines: &mut [Line]) {
    static TURN: Mutex<()> = Mutex::new(());
    let Some(edit) = EDIT.get() else { return };
    let _turn = TURN.lock();
    let text: String = lines.iter().flat_map(|line| [&line.text, "\n"]).collect();
    let text = CString::new(text).expect("disassembly holds no NUL");
    // SAFETY: the hook's contract.
    let edited = unsafe { CStr::from_ptr(edit(text.as_ptr())) }.to_string_lossy();
    assert_eq!(edited.lines().count(), lines.len(), "an edit must not move instructions");
    lines.iter_mut().zip(edited.lines()).for_each(|(line, text)| line.text = text.into());
}

/// The ELF file at `image`, whose length HIP too must take from its header.
///
/// # Safety
///
/// `image` must be a whole ELF file, or start with other bytes than one does.
unsafe fn elf_file<'a>(image: *const u8) -> Option<&'a [u8]> {
    // SAFETY: no byte is read after one that differs. The section headers end the file.
    unsafe {
        b"\x7fELF\x02".iter().zip(0..).all(|(&byte, at)| *image.add(at) == byte).then(|| {
            let half = |at| usize::from(image.add(at).cast::<u16>().read_unaligned());
            let sections = image.add(40).cast::<usize>().read_unaligned();
            std::slice::from_raw_parts(image, sections + half(58) * half(60))
        })
    }
}

/// Disassembles and edits a code object. This runs outside the driver's lock, so an edit that waits
/// is like a slow load: other threads' calls go on.
fn parse(file: Option<&[u8]>) -> Parsed {
    let mut object = CodeObject::parse(file.ok_or("it is no ELF file")?)?;
    object.kernels.iter_mut().for_each(|kernel| apply_edit(&mut kernel.lines));
    Ok(object)
}

type Parsed = std::result::Result<CodeObject, String>;

fn load(driver: &mut Driver, object: Parsed) -> Result<Handle> {
    let refuse = |code, why: String| {
        eprintln!("simulator: cannot load a code object: {why}");
        Error::Vendor(code)
    };
    let invalid = |why| refuse(INVALID_IMAGE, why);
    let object = object.map_err(invalid)?;
    let (processor, arch) = (&object.processor, &driver.gpu(current())?.arch);
    if !runs_on(processor, arch.split(':').next().unwrap_or(arch)) {
        return Err(refuse(NO_BINARY_FOR_GPU, format!("{processor} code does not run on {arch}")));
    } else if processor.ends_with("-generic") && version(driver) < release(6, 4) {
        return Err(refuse(NO_BINARY_FOR_GPU, format!("{processor} needs HIP 6.4")));
    }
    driver.load_module(current(), object.load().map_err(invalid)?)
}

fn launch(driver: &mut Driver, function: Handle, stream: Handle, launch: Launch) -> Result {
    // The dispatch packet counts the grid in lanes, with 32 bits.
    if launch
        .grid
        .iter()
        .zip(launch.block)
        .any(|(blocks, lanes)| blocks.checked_mul(lanes).is_none())
    {
        return Err(Error::InvalidConfiguration);
    }
    require(launch.blocks() > 0 && (1..=Gpu::MAX_BLOCK_LANES).contains(&launch.block_lanes()))?;
    driver.launch(current(), stream, function, launch)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hipModuleLoadData(out: Out<Handle>, image: *const u8) -> u32 {
    // SAFETY: the caller gives a code object.
    let object = (!image.is_null()).then(|| parse(unsafe { elf_file(image) }));
    call("hipModuleLoadData", |driver| {
        give(out, || load(driver, object.ok_or(Error::InvalidValue)?))
    })
}

exports! {
    fn hipModuleUnload(module: Handle) |driver| {
        driver.unload_module(module)
    }

    fn hipModuleGetFunction(out: Out<Handle>, module: Handle, name: *const c_char) |driver| {
        require(!name.is_null())?;
        // SAFETY: the caller gives a C string.
        let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
        give(out, || driver.function(module, &name))
    }

    fn hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(
        out: Out<u32>,
        function: Handle,
        lanes: c_int,
        shared_bytes: usize,
    ) |driver| {
        let lanes = lanes.try_into().map_err(|_| Error::InvalidValue)?;
        give(out, || driver.occupancy(function, lanes, shared_bytes.try_into().unwrap_or(u32::MAX)))
    }

    fn hipModuleLaunchKernel(
        function: Handle,
        grid_x: u32, grid_y: u32, grid_z: u32,
        block_x: u32, block_y: u32, block_z: u32,
        dynamic_shared_bytes: u32,
        stream: Handle,
        params: *const *const c_void,
        extra: *const *const c_void,
    ) |driver| {
        // SAFETY: the caller gives the function's arguments in one of the two forms.
        let args = unsafe { driver.pack_args(function, params, extra, END)? };
        let (grid, block) = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]);
        let shape = Launch { grid, block, dynamic_shared_bytes, cooperative: false, args };
        launch(driver, function, stream, shape)
    }

    fn hipModuleLaunchCooperativeKernel(
        function: Handle,
        grid_x: u32, grid_y: u32, grid_z: u32,
        block_x: u32, block_y: u32, block_z: u32,
        dynamic_shared_bytes: u32,
        stream: Handle,
        params: *const *const c_void,
    ) |driver| {
        // SAFETY: the caller gives the address of each of the function's arguments.
        let args = unsafe { driver.pack_args(function, params, std::ptr::null(), END)? };
        let (grid, block) = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]);
        let shape = Launch { grid, block, dynamic_shared_bytes, cooperative: true, args };
        launch(driver, function, stream, shape)
    }
}
