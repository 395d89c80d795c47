//! Looks into, and disturbs, the stand-ins of the running process.

use std::ffi::{CStr, CString, c_char};
use std::mem::ManuallyDrop;
use std::sync::Mutex;

use libloading::Library;

use crate::Stats;

/// One stand-in. It exists only in a process that a [`Sim`](crate::Sim) started.
pub struct Probe {
    library: ManuallyDrop<Library>,
    /// How the names of the driver's functions begin.
    prefix: &'static str,
}

type Edit = Box<dyn Fn(&str) -> String + Send>;

impl Probe {
    /// The CUDA stand-in.
    pub fn cuda() -> Self {
        Self::open("libcuda.so", "cu")
    }

    /// The HIP stand-in.
    pub fn hip() -> Self {
        Self::open("libamdhip64.so", "hip")
    }

    /// The library stays loaded, since its state must outlive the probe.
    fn open(name: &str, prefix: &'static str) -> Self {
        // SAFETY: neither a stand-in nor a real driver does anything unsound when loaded.
        let library = unsafe { Library::new(name) }.expect("a process under Sim");
        Self { library: ManuallyDrop::new(library), prefix }
    }

    /// Whether it is the CUDA stand-in.
    pub fn is_cuda(&self) -> bool {
        self.prefix == "cu"
    }

    /// Calls a function of the driver, named without its `cu` or `hip`.
    ///
    /// # Errors
    ///
    /// With the driver's error number.
    ///
    /// # Safety
    ///
    /// `args` must be its arguments, at most four integers or valid addresses.
    pub unsafe fn call<const N: usize>(&self, name: &str, args: [u64; N]) -> Result<(), u32> {
        type Any = unsafe extern "C" fn(u64, u64, u64, u64) -> u32;
        let [a, b, c, d] = std::array::from_fn(|at| *args.get(at).unwrap_or(&0));
        let name = format!("{}{name}", self.prefix);
        // SAFETY: Linux passes each argument in a register, and a function ignores excess ones.
        match unsafe { self.library.get::<Any>(name.as_bytes()).expect("an export")(a, b, c, d) } {
            0 => Ok(()),
            code => Err(code),
        }
    }

    /// # Safety
    ///
    /// `F` must be the type of the export `lanesolve_sim_NAME`.
    unsafe fn export<F: Copy>(&self, name: &str) -> F {
        // SAFETY: the caller vouches for the type, and the library is never unloaded.
        *unsafe { self.library.get(format!("lanesolve_sim_{name}").as_bytes()) }
            .expect("a stand-in")
    }

    /// Its totals so far, and what is live.
    pub fn stats(&self) -> Stats {
        // SAFETY: this is the type of the export.
        unsafe { self.export::<extern "C" fn() -> Stats>("stats")() }
    }

    /// Whether the stream with this native handle has launches or copies that have not run.
    pub fn is_pending(&self, stream: u64) -> bool {
        // SAFETY: this is the type of the export.
        unsafe { self.export::<extern "C" fn(u64) -> bool>("is_pending")(stream) }
    }

    /// Makes the `call`-th driver call from now fail, counting from 1; 0 for none.
    pub fn fail_call(&self, call: u64) {
        self.fail_call_with(call, lanesolve_sim_core::UNKNOWN_ERROR);
    }

    /// [`Probe::fail_call`], with this error number.
    pub fn fail_call_with(&self, call: u64, code: u32) {
        // SAFETY: this is the type of the export.
        unsafe { self.export::<extern "C" fn(u64, u32)>("fail_call")(call, code) }
    }

    /// Restarts the schedules of later launches from a seed. A device must be open.
    pub fn reseed(&self, seed: u64) {
        // SAFETY: this is the type of the export.
        unsafe { self.export::<extern "C" fn(u64)>("reseed")(seed) }
    }

    /// Passes all PTX that is loaded from now on through `edit`, to plant a mistake in it.
    pub fn edit_ptx(edit: impl Fn(&str) -> String + Send + 'static) {
        Self::cuda().edit("edit_ptx", Box::new(edit));
    }

    /// The same for the disassembly of each AMD kernel, which must keep its number of lines.
    pub fn edit_amdgcn(edit: impl Fn(&str) -> String + Send + 'static) {
        Self::hip().edit("edit_amdgcn", Box::new(edit));
    }

    /// A process has one edit at a time.
    fn edit(&self, export: &str, edit: Edit) {
        static EDIT: Mutex<Option<(Edit, CString)>> = Mutex::new(None);
        unsafe extern "C" fn apply(code: *const c_char) -> *const c_char {
            let mut state = EDIT.lock().expect("a panic here aborts");
            let (edit, edited) = state.as_mut().expect("it was set first");
            // SAFETY: the stand-in passes a C string.
            let code = unsafe { CStr::from_ptr(code) }.to_string_lossy();
            *edited = CString::new(edit(&code)).expect("code holds no NUL");
            edited.as_ptr()
        }
        let mut state = EDIT.lock().expect("a panic here aborts");
        // The stand-in may still be reading the last text.
        let edited = state.take().map(|old| old.1).unwrap_or_default();
        *state = Some((edit, edited));
        drop(state);
        type Hook = unsafe extern "C" fn(*const c_char) -> *const c_char;
        // SAFETY: this is the type of the export, and `apply`'s result lives until its next call.
        unsafe { self.export::<unsafe extern "C" fn(Hook)>(export)(apply) }
    }
}
