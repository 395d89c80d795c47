//! A build of lanesolve that is called through its C API: the one that is linked into this program,
//! or one in a shared library.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::Path;
use std::ptr;

use anyhow::{Context, Result, ensure};

use crate::Real;
use crate::abi::Operation;
use crate::memory::{Operands, Storage};
use crate::peers::Library;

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

impl View {
    fn new<T>(data: *const T, r#type: i32, storage: Storage, shape: [usize; 3]) -> Self {
        let [systems, rows, columns] = shape;
        let strides = match storage {
            Storage::RowMajor => [rows * columns, columns, 1],
            Storage::ColumnMajor => [rows * columns, 1, rows],
            Storage::StructOfArrays => [1, columns * systems, systems],
        };
        Self { data: data.cast(), r#type, memory: 0, shape, strides, tiles: [0; 2] }
    }

    fn reals<T: Real>(data: *const T, storage: Storage, shape: [usize; 3]) -> Self {
        Self::new(data, if T::NAME == "f32" { 1 } else { 2 }, storage, shape)
    }

    fn integers(data: *mut i32, systems: usize, rows: usize) -> Self {
        Self::new(data, 3, Storage::RowMajor, [systems, rows, 1])
    }
}

/// How a batch is handed to the library.
#[derive(Clone, Copy, PartialEq)]
pub enum Calls {
    OneBatch,
    /// In solves of this many systems each.
    Small(Entry, usize),
}

/// A function that solves.
#[derive(Clone, Copy, PartialEq)]
pub enum Entry {
    /// `Solver::solve` on one system, as `examples/shared_library.rs` calls it.
    Rust,
    /// `lanesolve_solve_f64` or `_f32`.
    Arrays,
    /// `lanesolve_solve`.
    Views,
    /// `lanesolve_run`.
    Run,
}

/// An open `lanesolve_device`. It and its library last as long as the process.
#[derive(Clone, Copy)]
pub struct Loaded {
    /// None for the build that is linked into this program.
    library: Option<Library>,
    device: Pointer,
}

/// Defines `linked`, which finds these exports in this program.
macro_rules! linked {
    ($($name:ident)*) => {
        fn linked(name: &str) -> Option<Pointer> {
            unsafe extern "C" {$(fn $name();)*}
            match name {$(stringify!($name) => Some($name as Pointer),)* _ => None}
        }
    };
}

linked! {
    lanesolve_open lanesolve_set_threads lanesolve_last_error lanesolve_solve lanesolve_run
    lanesolve_solve_f32 lanesolve_solve_f64 rust_single_calls_f32 rust_single_calls_f64
}

/// Calls the export at an address, which returns a code, and turns a failure into an error.
macro_rules! call {
    ($this:expr, $address:expr, $($argument:ident),*) => {{
        let function = std::mem::transmute::<Pointer, unsafe extern "C" fn($(any!($argument)),*) -> c_int>($address);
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
    /// Opens the CPU of a shared library, with this many threads.
    pub fn open(path: &Path, threads: usize) -> Result<Self> {
        Self::new(Some(Library::load(path)?), threads)
    }

    /// Opens the CPU of this program's build, with one thread.
    pub fn linked() -> Result<Self> {
        Self::new(None, 1)
    }

    fn new(library: Option<Library>, threads: usize) -> Result<Self> {
        let mut this = Self { library, device: ptr::null() };
        // SAFETY: these are the signatures of lanesolve.h.
        unsafe {
            let (selector, place) = (c"host".as_ptr(), &raw mut this.device);
            call!(this, this.export("lanesolve_open")?, selector, place)?;
            let device = this.device;
            call!(this, this.export("lanesolve_set_threads")?, device, threads)?;
        }
        Ok(this)
    }

    /// An installed library has only the C API.
    pub fn has_rust_calls(&self) -> bool {
        self.export("rust_single_calls_f64").is_ok()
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
        let reals = |data: *const T, columns| View::reals(data, storage, [systems, n, columns]);
        let (a, lu) = (&reals(a.as_ptr(), n), &reals(lu.as_mut_ptr(), n));
        let (b, x) = (&reals(b.as_ptr(), columns), &reals(x.as_mut_ptr(), columns));
        let pivots = &View::integers(pivots.as_mut_ptr(), systems, n);
        let status = &View::integers(status.as_mut_ptr(), systems, 1);
        let (device, plain, stream): (_, c_int, Pointer) = (self.device, 0, ptr::null());
        let export = self.export(match step {
            Operation::Solve | Operation::SolveSix => "lanesolve_solve",
            Operation::Factor => "lanesolve_factor",
            Operation::Substitute => "lanesolve_substitute",
            Operation::Inverse => "lanesolve_inverse",
        })?;
        // SAFETY: these are the signatures of lanesolve.h, and the operands that a step uses have
        // the sizes of their views.
        unsafe {
            match step {
                Operation::Solve | Operation::SolveSix => {
                    call!(self, export, device, plain, a, b, x, status, stream)
                }
                Operation::Factor => call!(self, export, device, a, lu, pivots, status, stream),
                Operation::Substitute => {
                    call!(self, export, device, plain, lu, pivots, b, x, status, stream)
                }
                Operation::Inverse => call!(self, export, device, a, x, status, stream),
            }
        }
    }

    /// Solves a packed batch in calls of `per_call` systems, which must divide it.
    pub fn small_calls<T: Real>(
        &self,
        entry: Entry,
        [n, per_call]: [usize; 2],
        storage: Storage,
        Operands { a, b, x, status, .. }: Operands<T>,
    ) -> Result<()> {
        let export = self.export(match (entry, T::NAME) {
            (Entry::Rust, "f32") => "rust_single_calls_f32",
            (Entry::Rust, _) => "rust_single_calls_f64",
            (Entry::Arrays, "f32") => "lanesolve_solve_f32",
            (Entry::Arrays, _) => "lanesolve_solve_f64",
            (Entry::Views, _) => "lanesolve_solve",
            (Entry::Run, _) => "lanesolve_run",
        })?;
        let systems = status.len();
        let (a, b, x, status) = (a.as_ptr(), b.as_ptr(), x.as_mut_ptr(), status.as_mut_ptr());
        if entry == Entry::Rust {
            // SAFETY: this is the export's signature, and the arrays hold that many systems.
            return unsafe { call!(self, export, n, systems, a, b, x, status) };
        }
        let reals = |data: *const T, columns| View::reals(data, storage, [per_call, n, columns]);
        let mut views =
            [reals(a, n), reals(b, 1), reals(x, 1), View::integers(status, per_call, 1)];
        let (device, null, nrhs, count) = (self.device, ptr::null::<c_void>(), 1usize, views.len());
        let (plain, solve): (c_int, c_int) = (0, 1);
        for first in (0..systems).step_by(per_call) {
            // SAFETY: these are the signatures of lanesolve.h, and the arrays hold these systems.
            unsafe {
                let (a, b, x) = (a.add(first * n * n), b.add(first * n), x.add(first * n));
                let status = status.add(first);
                if entry == Entry::Arrays {
                    call!(self, export, device, n, nrhs, per_call, a, b, x, status)?;
                    continue;
                }
                let data = [a.cast(), b.cast(), x.cast_const().cast(), status.cast_const().cast()];
                views.iter_mut().zip(data).for_each(|(view, data)| view.data = data);
                let ([a, b, x, status], all) = (&views, views.as_ptr());
                match entry {
                    Entry::Run => call!(self, export, device, solve, all, count, null, null)?,
                    _ => call!(self, export, device, plain, a, b, x, status, null)?,
                }
            }
        }
        Ok(())
    }

    fn export(&self, name: &str) -> Result<Pointer> {
        match self.library {
            // SAFETY: any export has an address.
            Some(library) => unsafe { library.export(name) },
            None => linked(name).with_context(|| format!("{name} is not linked")),
        }
    }

    fn check(&self, code: c_int) -> Result<()> {
        ensure!(code == 0, "a call returned {code}: {}", self.last_error()?);
        Ok(())
    }

    fn last_error(&self) -> Result<String> {
        let export = self.export("lanesolve_last_error")?;
        // SAFETY: this is the signature of lanesolve.h, and it gives a C string.
        unsafe {
            let text = std::mem::transmute::<Pointer, extern "C" fn() -> *const c_char>(export)();
            Ok(CStr::from_ptr(text).to_string_lossy().into_owned())
        }
    }
}
