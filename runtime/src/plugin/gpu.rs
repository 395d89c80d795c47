//! What the CUDA and HIP plugins share. HIP mirrors CUDA's signatures, so most calls differ in name
//! alone.

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr;

use super::interface::{Failure, MAX_SLOTS, Outcome, Severity};
use crate::abi::{Kernel, internals::Code};

/// What a driver's function returns.
pub(super) type Status = u32;

pub(super) const SUCCESS: Status = 0;
const OUT_OF_MEMORY: Status = 2;
pub(super) const NO_DEVICE: Status = 100;
pub(super) const NOT_READY: Status = 600;

/// Both vendors' number for the capture mode that forbids the fewest calls.
pub(super) const RELAXED_CAPTURE: u32 = 2;
/// Both vendors' status of a stream that is in no capture, not even an invalidated one.
pub(super) const NOT_CAPTURING: u32 = 0;

/// The failure of `call`. `name` is the driver's for `status`: a C string, or null. `fatal` lists
/// the vendor's statuses that ruin a context: some numbers mean different things to the two.
#[cold]
pub(super) unsafe fn failure(
    call: &'static str,
    status: Status,
    name: *const c_char,
    fatal: &[Status],
) -> Box<Failure> {
    // SAFETY: the caller passes null or a C string.
    let name = (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) }.to_string_lossy());
    let name = name.as_deref().unwrap_or("unknown error");
    let severity = match status {
        OUT_OF_MEMORY => Severity::OutOfMemory,
        _ if fatal.contains(&status) => Severity::Fatal,
        _ => Severity::Recoverable,
    };
    Failure::new(call, format_args!("{name} ({status})"), severity)
}

/// The text in a field that a driver filled, up to its NUL.
pub(super) fn text(field: &[c_char]) -> String {
    let bytes = field.iter().map(|c| c.to_ne_bytes()[0]).take_while(|&byte| byte != 0);
    String::from_utf8_lossy(&bytes.collect::<Vec<_>>()).into_owned()
}

/// A kernel's module, with the NUL that PTX needs after it, and the kernel's symbol.
pub(super) fn unpack(kernel: &Kernel) -> Outcome<(Vec<u8>, CString)> {
    let failed = |reason: &dyn std::fmt::Display| {
        let reason = format_args!("{}: {reason}", kernel.name);
        Failure::new("unpacking a module", reason, Severity::Recoverable)
    };
    let Code::Module(compressed) = kernel.binary.code else {
        return Err(failed(&"it is for the CPU"));
    };
    let module = miniz_oxide::inflate::decompress_to_vec_zlib(compressed);
    let mut module = module.map_err(|error| failed(&error))?;
    module.push(0);
    Ok((module, CString::new(kernel.name).map_err(|error| failed(&error))?))
}

/// The `kernelParams` of a launch. The driver reads as many bytes at each address as the parameter
/// has, which on a little-endian host are the slot's low ones.
pub(super) fn kernel_params(slots: &[u64]) -> [*mut c_void; MAX_SLOTS] {
    let address = |slot: &u64| ptr::from_ref(slot).cast_mut().cast();
    std::array::from_fn(|index| slots.get(index).map_or(ptr::null_mut(), address))
}

/// The value that `call` writes through its output parameter.
#[inline]
pub(super) fn out_param<T: Default>(call: impl FnOnce(*mut T) -> Outcome) -> Outcome<T> {
    let mut value = T::default();
    call(&raw mut value).map(|()| value)
}

/// A checked call: `call!(library.function(arguments))` gives an [`Outcome`] that names the function.
/// With the word `out` as its first argument, it gives what the driver wrote there.
macro_rules! call {
    ($library:ident.$function:ident(out $(, $argument:expr)*)) => {{
        gpu::out_param(|place| call!($library.$function(place $(, $argument)*)))
    }};
    ($library:ident.$function:ident($($argument:expr),*)) => {
        $library.check(stringify!($function), ($library.api.$function)($($argument),*))
    };
}

/// The methods of [`Plugin`](super::interface::Plugin) that differ only in the names of the
/// functions, for a type that has a `library` and the methods `make_current` and `restore_current`.
/// The safety of each call is the trait's contract.
macro_rules! common_methods {
    (
        exchange_capture_mode: $exchange_capture_mode:ident,
        capture_info: $capture_info:ident,
        synchronize: $synchronize:ident,
        memory_info: $memory_info:ident,
        device_memory: [$allocate:ident, $free:ident],
        pinned_memory: [$pin:ident($pin_flags:expr), $map:ident, $unpin:ident],
        copy: [$to_device:ident, $to_host:ident, $within:ident],
        fill: $fill:ident,
        create_stream: $create_stream:ident($non_blocking:expr),
        destroy_stream: $destroy_stream:ident,
        synchronize_stream: $synchronize_stream:ident,
        create_event: $create_event:ident($untimed:expr),
        destroy_event: $destroy_event:ident,
        record: $record:ident,
        wait: $wait:ident,
        query: $query:ident,
        synchronize_event: $synchronize_event:ident,
        elapsed: $elapsed:ident,
        occupancy: $occupancy:ident,
        launch: [$launch:ident, $launch_cooperative:ident],
    ) => {
        fn enter(&self) -> Outcome<Option<ThreadState>> {
            let (library, mut capture_mode) = (self.library, gpu::RELAXED_CAPTURE);
            // SAFETY: it reads and writes a local, and `leave` gets what that has become.
            unsafe {
                call!(library.$exchange_capture_mode((&raw mut capture_mode).cast()))?;
                let state = |current| ThreadState { current, capture_mode };
                let current = self.make_current().inspect_err(|_| drop(self.leave(state(None))))?;
                Ok(Some(state(current)))
            }
        }

        unsafe fn leave(&self, previous: ThreadState) -> Outcome {
            let (library, mut mode) = (self.library, previous.capture_mode);
            // SAFETY: `enter` found both in this thread.
            unsafe {
                let restored = previous.current.map_or(Ok(()), |it| self.restore_current(it));
                restored.and(call!(library.$exchange_capture_mode((&raw mut mode).cast())))
            }
        }

        unsafe fn capture_id(&self, stream: Handle) -> Outcome<Option<u64>> {
            let (library, mut status, mut id) = (self.library, gpu::NOT_CAPTURING, 0);
            // SAFETY: the trait's contract, and it writes two locals.
            unsafe {
                call!(library.$capture_info(stream.pointer(), (&raw mut status).cast(), &raw mut id))?
            };
            Ok((status != gpu::NOT_CAPTURING).then_some(id))
        }

        fn synchronize(&self) -> Outcome {
            let library = self.library;
            // SAFETY: it takes nothing.
            unsafe { call!(library.$synchronize()) }
        }

        fn available_bytes(&self) -> Outcome<u64> {
            let (library, mut total) = (self.library, 0);
            // SAFETY: it writes two locals.
            unsafe { call!(library.$memory_info(out, &raw mut total)) }.map(|free| free as u64)
        }

        fn allocate(&self, space: Space, bytes: usize) -> Outcome<Memory> {
            let library = self.library;
            // SAFETY: they write locals, and free only what they have just allocated.
            unsafe {
                if space == Space::Device {
                    let address = call!(library.$allocate(out, bytes))? as _;
                    return Ok(Memory { address, host: None, bytes });
                }
                let host = call!(library.$pin(out, bytes, $pin_flags))?;
                let address = call!(library.$map(out, host, 0))
                    .inspect_err(|_| drop(call!(library.$unpin(host))))?;
                Ok(Memory { address: address as _, host: Some(Handle::of(host)), bytes })
            }
        }

        unsafe fn free(&self, memory: Memory) -> Outcome {
            let library = self.library;
            // SAFETY: the trait's contract.
            unsafe {
                match memory.host {
                    Some(host) => call!(library.$unpin(host.pointer())),
                    None => call!(library.$free(memory.address as _)),
                }
            }
        }

        unsafe fn copy(&self, stream: Handle, route: Route, bytes: usize) -> Outcome {
            let (library, stream) = (self.library, stream.pointer());
            // SAFETY: the trait's contract.
            unsafe {
                match route {
                    Route::ToDevice { from, to } => {
                        call!(library.$to_device(to as _, from.cast(), bytes, stream))
                    }
                    Route::ToHost { from, to } => {
                        call!(library.$to_host(to.cast(), from as _, bytes, stream))
                    }
                    Route::Within { from, to } => {
                        call!(library.$within(to as _, from as _, bytes, stream))
                    }
                }
            }
        }

        unsafe fn fill(&self, stream: Handle, address: u64, word: u32, words: usize) -> Outcome {
            let library = self.library;
            // SAFETY: the trait's contract.
            unsafe { call!(library.$fill(address as _, word as _, words, stream.pointer())) }
        }

        fn create_stream(&self) -> Outcome<Handle> {
            let library = self.library;
            // SAFETY: it writes a local.
            unsafe { call!(library.$create_stream(out, $non_blocking)) }.map(Handle::of)
        }

        fn create_event(&self, timed: bool) -> Outcome<Handle> {
            let (library, flags) = (self.library, if timed { 0 } else { $untimed });
            // SAFETY: it writes a local.
            unsafe { call!(library.$create_event(out, flags)) }.map(Handle::of)
        }

        common_methods!(@on_handles
            destroy_stream(stream) => $destroy_stream();
            synchronize_stream(stream) => $synchronize_stream();
            destroy_event(event) => $destroy_event();
            synchronize_event(event) => $synchronize_event();
            wait(stream, event) => $wait(0);
        );

        unsafe fn record(&self, stream: Handle, event: Handle) -> Outcome {
            let library = self.library;
            // SAFETY: the trait's contract.
            unsafe { call!(library.$record(event.pointer(), stream.pointer())) }
        }

        unsafe fn is_done(&self, event: Handle) -> Outcome<bool> {
            // SAFETY: the trait's contract.
            match unsafe { (self.library.api.$query)(event.pointer()) } {
                gpu::NOT_READY => Ok(false),
                status => self.library.check(stringify!($query), status).map(|()| true),
            }
        }

        unsafe fn elapsed(&self, start: Handle, end: Handle) -> Outcome<std::time::Duration> {
            let library = self.library;
            // SAFETY: the trait's contract.
            let millis = unsafe { call!(library.$elapsed(out, start.pointer(), end.pointer()))? };
            Ok(std::time::Duration::try_from_secs_f64(f64::from(millis) / 1e3).unwrap_or_default())
        }

        unsafe fn occupancy(&self, kernel: &Kernel, loaded: Loaded) -> Outcome<u32> {
            let (library, lanes) = (self.library, kernel.block_lanes.cast_signed());
            // SAFETY: the trait's contract.
            unsafe { call!(library.$occupancy(out, loaded.function.pointer(), lanes, 0)) }
                .map(i32::cast_unsigned)
        }

        unsafe fn launch(
            &self,
            stream: Handle,
            kernel: &Kernel,
            loaded: Loaded,
            grid: Grid,
            slots: &[u64],
        ) -> Outcome {
            let (library, function, stream) = (self.library, loaded.function.pointer(), stream.pointer());
            let (blocks, lanes) = (grid.blocks, kernel.block_lanes);
            let mut params = gpu::kernel_params(slots);
            let (params, extra) = (params.as_mut_ptr(), std::ptr::null_mut());
            // SAFETY: the trait's contract. The driver copies the arguments before it returns, and
            // a module declares its shared memory itself.
            unsafe {
                if kernel.cooperative {
                    call!(library.$launch_cooperative(function, blocks, 1, 1, lanes, 1, 1, 0, stream, params))
                } else {
                    call!(library.$launch(function, blocks, 1, 1, lanes, 1, 1, 0, stream, params, extra))
                }
            }
        }
    };
    (@on_handles $($method:ident($($handle:ident),*) => $function:ident($($flags:expr)?);)*) => {$(
        unsafe fn $method(&self, $($handle: Handle),*) -> Outcome {
            let library = self.library;
            // SAFETY: the trait's contract.
            unsafe { call!(library.$function($($handle.pointer()),* $(, $flags)?)) }
        }
    )*};
}

pub(super) use {call, common_methods};
