//! Questions to the program's OpenMP runtime, if it has one. We link against none.

use std::ffi::{CStr, c_int, c_void};
use std::sync::LazyLock;

type Query = extern "C" fn() -> c_int;

struct Runtime {
    in_parallel: Query,
    proc_bind: Query,
    places: Query,
    place_size: extern "C" fn(c_int) -> c_int,
    place_cpus: unsafe extern "C" fn(c_int, *mut c_int),
}

// SAFETY: these are the signatures of OpenMP 4.5.
static RUNTIME: LazyLock<Option<Runtime>> = LazyLock::new(|| unsafe {
    Some(Runtime {
        in_parallel: function(c"omp_in_parallel")?,
        proc_bind: function(c"omp_get_proc_bind")?,
        places: function(c"omp_get_num_places")?,
        place_size: function(c"omp_get_place_num_procs")?,
        place_cpus: function(c"omp_get_place_proc_ids")?,
    })
});

/// Looks a function up in the program. glibc then keeps its library loaded as long as ours.
///
/// # Safety
///
/// `F` is the function's pointer type.
unsafe fn function<F>(name: &CStr) -> Option<F> {
    // SAFETY: the name is a C string, and a null function pointer is `None`.
    unsafe {
        let address = libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
        libc::dlerror(); // Clears our failure, which the program could take for its own.
        std::mem::transmute_copy::<*mut c_void, Option<F>>(&address)
    }
}

/// Whether the calling thread is one of several in a parallel region.
pub(super) fn in_parallel() -> bool {
    RUNTIME.as_ref().is_some_and(|openmp| (openmp.in_parallel)() != 0)
}

/// The CPUs to which OpenMP binds its threads; none if it does not bind them.
pub(super) fn bound_cpus() -> Vec<c_int> {
    let binding = RUNTIME.as_ref().filter(|openmp| (openmp.proc_bind)() != 0);
    let Some(openmp) = binding else { return Vec::new() };
    let cpus_of = |place| {
        let mut cpus = vec![0; (openmp.place_size)(place) as usize];
        // SAFETY: there is room for each CPU of the place.
        unsafe { (openmp.place_cpus)(place, cpus.as_mut_ptr()) };
        cpus
    };
    (0..(openmp.places)()).flat_map(cpus_of).collect()
}
