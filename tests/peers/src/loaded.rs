//! A build of lanesolve in a shared library, which is called through the C API of the first release.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::Path;
use std::ptr;

use anyhow::{Context, Result, ensure};
use libloading::Library;

use crate::Real;
use crate::abi::Operation;
use crate::memory::{Operands, Storage};

type Pointer = *const c_void;

/// `lanesolve_view`, in host memory and without tiles.
#[repr(C)]
struct View {
    data: Pointer,
    r#type: i32,
    memory: i32,
    shape: [usize; 3],
    strides: [usize; 3],
    tiles: [usize; 2],
}

/// How a batch is handed to the library.
#[derive(Clone, Copy, PartialEq)]
pub enum Calls {
    OneBatch,
    /// A call of `lanesolve_solve_f64` or `_f32` for each system.
    SingleFromC,
    /// A call of `Solver::solve` for each system, by `examples/shared_library.rs`.
    SingleFromRust,
}

/// An open `lanesolve_device`. It and its library last as long as the process.
#[derive(Clone, Copy)]
pub struct Loaded {
    library: &'static Library,
    device: Pointer,
}

/// Calls an export that returns a code, and turns a failure into an error.
macro_rules! call {
    ($this:expr, $name:expr, $($argument:ident),*) => {{
        let function = $this.library.get::<unsafe extern "C" fn($(any!($argument)),*) -> c_int>($name)?;
        $this.check(function($($argument),*))
    }};
}

/// The type of an argument, left for the compiler to infer.
macro_rules! any {
    ($argument:ident) => {
        _
    };
}

impl Loaded {
    /// Opens the CPU, with this many threads.
    pub fn open(path: &Path, threads: usize) -> Result<Self> {
        // SAFETY: it is a build of lanesolve, whose initialisers have no preconditions.
        let library = unsafe { Library::new(path) };
        let library = library.with_context(|| format!("cannot load {}", path.display()))?;
        let mut this = Self { library: Box::leak(Box::new(library)), device: ptr::null() };
        // SAFETY: these are the signatures of lanesolve.h.
        unsafe {
            let (selector, place) = (c"host".as_ptr(), &raw mut this.device);
            call!(this, "lanesolve_open", selector, place)?;
            let device = this.device;
            call!(this, "lanesolve_set_threads", device, threads)?;
        }
        Ok(this)
    }

    /// An installed library has only the C API.
    pub fn has_rust_calls(&self) -> bool {
        // SAFETY: the symbol is not used.
        unsafe { self.library.get::<Pointer>("rust_single_calls_f64") }.is_ok()
    }

    /// Does `step` for the whole batch, whose result has this many columns.
    pub fn batch<T: Real>(
        &self,
        step: Operation,
        [n, columns]: [usize; 2],
        storage: Storage,
        Operands { a, b, lu, x, pivots, status }: Operands<T>,
    ) -> Result<()> {
        let systems = status.len();
        let view = |data: Pointer, r#type, storage, rows, columns| {
            let strides = match storage {
                Storage::RowMajor => [rows * columns, columns, 1],
                Storage::ColumnMajor => [rows * columns, 1, rows],
                Storage::StructOfArrays => [1, columns * systems, systems],
            };
            View {
                data,
                r#type,
                memory: 0,
                shape: [systems, rows, columns],
                strides,
                tiles: [0; 2],
            }
        };
        let float = if T::NAME == "f32" { 1 } else { 2 };
        let floats = |data: *const T, columns| view(data.cast(), float, storage, n, columns);
        let integers = |data: *mut i32, rows| view(data.cast(), 3, Storage::RowMajor, rows, 1);
        let (a, lu) = (&floats(a.as_ptr(), n), &floats(lu.as_mut_ptr(), n));
        let (b, x) = (&floats(b.as_ptr(), columns), &floats(x.as_mut_ptr(), columns));
        let (pivots, status) =
            (&integers(pivots.as_mut_ptr(), n), &integers(status.as_mut_ptr(), 1));
        let (device, plain, stream): (_, c_int, Pointer) = (self.device, 0, ptr::null());
        // SAFETY: these are the signatures of lanesolve.h, and the operands that a step uses have
        // the sizes of their views.
        unsafe {
            match step {
                Operation::Solve | Operation::SolveSix => {
                    call!(self, "lanesolve_solve", device, plain, a, b, x, status, stream)
                }
                Operation::Factor => {
                    call!(self, "lanesolve_factor", device, a, lu, pivots, status, stream)
                }
                Operation::Substitute => call!(
                    self,
                    "lanesolve_substitute",
                    device,
                    plain,
                    lu,
                    pivots,
                    b,
                    x,
                    status,
                    stream
                ),
                Operation::Inverse => {
                    call!(self, "lanesolve_inverse", device, a, x, status, stream)
                }
            }
        }
    }

    /// Solves each system of a packed batch in a call from C.
    pub fn single_from_c<T: Real>(&self, n: usize, operands: Operands<T>) -> Result<()> {
        type Solve<T> = unsafe extern "C" fn(
            Pointer,
            usize,
            usize,
            usize,
            *const T,
            *const T,
            *mut T,
            *mut i32,
        ) -> c_int;
        let inputs = operands.a.chunks_exact(n * n).zip(operands.b.chunks_exact(n));
        let outputs = operands.x.chunks_exact_mut(n).zip(operands.status);
        // SAFETY: this is the signature of lanesolve.h, and each chunk is one system.
        unsafe {
            let solve = *self.library.get::<Solve<T>>(format!("lanesolve_solve_{}", T::NAME))?;
            for ((a, b), (x, status)) in inputs.zip(outputs) {
                let (a, b, x) = (a.as_ptr(), b.as_ptr(), x.as_mut_ptr());
                self.check(solve(self.device, n, 1, 1, a, b, x, status))?;
            }
        }
        Ok(())
    }

    /// Solves each system of a packed batch in a call from Rust.
    pub fn single_from_rust<T: Real>(&self, n: usize, operands: Operands<T>) -> Result<()> {
        let Operands { a, b, x, status, .. } = operands;
        let (name, systems) = (format!("rust_single_calls_{}", T::NAME), status.len());
        let (a, b, x, status) = (a.as_ptr(), b.as_ptr(), x.as_mut_ptr(), status.as_mut_ptr());
        // SAFETY: this is the export's signature, and the arrays hold that many systems.
        unsafe { call!(self, name, n, systems, a, b, x, status) }
    }

    fn check(&self, code: c_int) -> Result<()> {
        ensure!(code == 0, "a call returned {code}: {}", self.last_error()?);
        Ok(())
    }

    fn last_error(&self) -> Result<String> {
        // SAFETY: this is the signature of lanesolve.h, and it gives a C string.
        unsafe {
            let text =
                self.library.get::<extern "C" fn() -> *const c_char>("lanesolve_last_error")?;
            Ok(CStr::from_ptr(text()).to_string_lossy().into_owned())
        }
    }
}
