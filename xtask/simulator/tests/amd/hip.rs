//! Calls the stand-in as a C program would, with no plugin in between.

use std::ffi::CString;
use std::sync::LazyLock;

use libloading::Library;

pub(crate) const SUCCESS: u32 = 0;

/// Calls a function whose arguments are all integers or pointers, each passed in 64 bits.
pub(crate) fn call<const N: usize>(name: &str, arguments: [u64; N]) -> u32 {
    type Function =
        unsafe extern "C" fn(u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64) -> u32;
    // SAFETY: loading the stand-in runs none of its code.
    static HIP: LazyLock<Library> =
        LazyLock::new(|| unsafe { Library::new("libamdhip64.so") }.unwrap());
    let [a, b, c, d, e, f, g, h, i, j, k] =
        std::array::from_fn(|at| arguments.get(at).copied().unwrap_or(0));
    // SAFETY: x86-64 and AArch64 give each such argument a slot of its own, which the callee may
    // ignore. The tests pass addresses that are valid for what the function does with them.
    unsafe { HIP.get::<Function>(name).unwrap()(a, b, c, d, e, f, g, h, i, j, k) }
}

/// Calls a function that gives a result through its first argument.
pub(crate) fn get(name: &str, [first, second]: [u64; 2]) -> Result<u64, u32> {
    let mut result = 0u64;
    match call(name, [&raw mut result as u64, first, second]) {
        SUCCESS => Ok(result),
        code => Err(code),
    }
}

/// Makes a device current, and clears whatever an earlier finding left of it.
pub(crate) fn start(device: usize) {
    assert_eq!([call("hipSetDevice", [device as u64]), call("hipDeviceReset", [])], [SUCCESS; 2]);
}

pub(crate) fn load(code: &[u8], name: &str) -> Result<u64, u32> {
    let (module, name) =
        (get("hipModuleLoadData", [code.as_ptr() as u64, 0])?, CString::new(name).unwrap());
    get("hipModuleGetFunction", [module, name.as_ptr() as u64])
}

pub(crate) fn upload<T: Copy>(values: &[T]) -> u64 {
    let bytes = size_of_val(values) as u64;
    let address = get("hipMalloc", [bytes, 0]).unwrap();
    assert_eq!(call("hipMemcpyHtoDAsync", [address, values.as_ptr() as u64, bytes]), SUCCESS);
    address
}

pub(crate) fn download<T: Copy + Default>(address: u64, len: usize) -> Result<Vec<T>, u32> {
    let mut values = vec![T::default(); len];
    let bytes = size_of_val(&*values) as u64;
    match call("hipMemcpyDtoHAsync", [values.as_mut_ptr() as u64, address, bytes]) {
        SUCCESS => Ok(values),
        code => Err(code),
    }
}

/// Launches a kernel through `call`. Zeros follow the arguments, for a kernel that takes more.
pub(crate) fn launch_with(
    name: &str,
    function: u64,
    [blocks, lanes]: [u64; 2],
    arguments: &[u64],
) -> u32 {
    let addresses: Vec<&u64> = arguments.iter().chain(&[0; 3]).collect();
    call(name, [function, blocks, 1, 1, lanes, 1, 1, 0, 0, addresses.as_ptr() as u64])
}

pub(crate) fn launch(function: u64, shape: [u64; 2], arguments: &[u64]) -> u32 {
    launch_with("hipModuleLaunchKernel", function, shape, arguments)
}
