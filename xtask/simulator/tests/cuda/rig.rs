//! Just enough of a client of the driver API.

use std::ffi::CString;
use std::mem::ManuallyDrop;

use lanesolve_sim::{Probe, Sim};
use libloading::Library;

pub(crate) const LAUNCH_FAILED: u32 = 719;

/// A kernel `k` around `body`. It starts with the lane's index in the block in `%t`, the block's in
/// `%b`, its argument in `%out`, `%out + 4 * %t` in `%mine`, and the same place in 256 bytes of
/// shared memory in `%slot`.
pub(crate) fn ptx(body: &str) -> String {
    let needs_ampere = body.contains("cp.async") || body.contains("redux");
    let (version, target) = if needs_ampere { ("7.0", "sm_80") } else { ("6.3", "sm_70") };
    format!(
        ".version {version}\n.target {target}\n.address_size 64
        .extern .func (.param .b32 result) vprintf(.param .b64 format, .param .b64 args);
        .global .align 1 .b8 text[4] = {{111, 107, 10}};
        .visible .entry k(.param .u64 .ptr .global .align 1 out) {{
            .reg .pred %p<4>; .reg .b32 %t, %b, %r<8>; .reg .b64 %out, %mine, %slot, %d<8>;
            .shared .align 16 .b8 tile[256]; .local .align 8 .b8 own[16];
            mov.u32 %t, %tid.x; mov.u32 %b, %ctaid.x; ld.param.u64 %out, [out];
            mad.wide.u32 %mine, %t, 4, %out; mov.u64 %slot, tile; mad.wide.u32 %slot, %t, 4, %slot;
            {}
            ret;
        }}",
        body.replace("; ", ";\n")
    )
}

/// The driver, with the first device's context current.
pub(crate) struct Cuda(ManuallyDrop<Library>);

pub(crate) fn address<T: ?Sized>(value: &mut T) -> u64 {
    std::ptr::from_mut(value).cast::<u8>() as u64
}

impl Cuda {
    pub(crate) fn unopened() -> Self {
        // SAFETY: this is the stand-in, which does nothing when loaded.
        Self(ManuallyDrop::new(unsafe { Library::new("libcuda.so") }.unwrap()))
    }

    pub(crate) fn open() -> Self {
        let cuda = Self::unopened();
        cuda.ok("cuInit", &[0]);
        cuda.ok("cuCtxSetCurrent", &[cuda.get("cuDevicePrimaryCtxRetain", &[0])]);
        cuda
    }

    pub(crate) fn call(&self, name: &str, args: &[u64]) -> u32 {
        type Any =
            unsafe extern "C" fn(u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64) -> u32;
        let [a, b, c, d, e, f, g, h, i, j, k] =
            std::array::from_fn(|at| *args.get(at).unwrap_or(&0));
        // SAFETY: every parameter is an integer or an address, which Linux's 64-bit conventions pass
        // in a slot of its own, and a function ignores excess slots. The tests pass live addresses.
        unsafe { self.0.get::<Any>(name).unwrap()(a, b, c, d, e, f, g, h, i, j, k) }
    }

    #[track_caller]
    pub(crate) fn ok(&self, name: &str, args: &[u64]) {
        assert_eq!(self.call(name, args), 0, "{name}");
    }

    /// Calls a function whose first parameter receives its result.
    #[track_caller]
    pub(crate) fn get(&self, name: &str, args: &[u64]) -> u64 {
        let mut result = 0;
        self.ok(name, &[&[address(&mut result)], args].concat());
        result
    }

    pub(crate) fn try_load(&self, ptx: &str) -> Result<u64, u32> {
        let (ptx, mut module) = (CString::new(ptx).unwrap(), 0);
        match self.call("cuModuleLoadData", &[address(&mut module), ptx.as_ptr() as u64]) {
            0 => Ok(self.get("cuModuleGetFunction", &[module, c"k".as_ptr() as u64])),
            error => Err(error),
        }
    }

    pub(crate) fn load(&self, body: &str) -> u64 {
        self.try_load(&ptx(body)).unwrap()
    }

    pub(crate) fn zeros(&self, words: u64) -> u64 {
        let buffer = self.get("cuMemAlloc_v2", &[4 * words]);
        self.ok("cuMemsetD32Async", &[buffer, 0, words, 0]);
        self.ok("cuCtxSynchronize", &[]);
        buffer
    }

    pub(crate) fn launch(
        &self,
        how: &str,
        kernel: u64,
        shape: (u64, u64),
        on: u64,
        arg: u64,
    ) -> u32 {
        let mut arg = arg;
        let mut params = [address(&mut arg)];
        self.call(how, &[kernel, shape.0, 1, 1, shape.1, 1, 1, 0, on, address(&mut params)])
    }

    pub(crate) fn read(&self, buffer: u64, words: usize) -> Result<Vec<u32>, u32> {
        let mut host = vec![0; words];
        match self.call("cuMemcpyDtoH_v2", &[address(&mut host[..]), buffer, 4 * words as u64]) {
            0 => Ok(host),
            error => Err(error),
        }
    }

    /// Runs blocks of lanes, all resident, on 256 zeroed words, and gives those.
    pub(crate) fn run(&self, body: &str, shape: (u64, u64)) -> Result<Vec<u32>, u32> {
        let buffer = self.zeros(256);
        assert_eq!(self.launch("cuLaunchCooperativeKernel", self.load(body), shape, 0, buffer), 0);
        self.read(buffer, 256)
    }
}

pub(crate) fn on_gpu(body: impl FnOnce(Cuda)) -> Option<String> {
    Sim::new("sm_90").test(|| body(Cuda::open()))
}

/// Asserts that a kernel passes `check` under many seeds.
pub(crate) fn passes(body: &str, shape: (u64, u64), check: impl Fn(&[u32])) {
    on_gpu(|cuda| {
        for seed in 0..24 {
            Probe::cuda().reseed(seed);
            check(&cuda.run(body, shape).unwrap());
        }
    });
}

/// Asserts that a kernel fails under each of several seeds, with reports that hold these words.
#[track_caller]
pub(crate) fn fails(body: &str, shape: (u64, u64), words: &[&str]) {
    const SEEDS: usize = 6;
    let stderr = on_gpu(|cuda| {
        for seed in 0..SEEDS {
            Probe::cuda().reseed(seed as u64);
            cuda.run(body, shape).map(drop).unwrap_err();
            cuda.ok("cuDevicePrimaryCtxReset_v2", &[0]);
        }
    });
    if let Some(stderr) = stderr {
        let reports = stderr.split("simulator: ");
        let matching = reports.filter(|report| words.iter().all(|word| report.contains(word)));
        assert_eq!(matching.count(), SEEDS, "{words:?}");
    }
}
