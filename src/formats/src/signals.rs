//! Removes unfinished files when a signal ends the process.
//!
//! The handler itself removes them and then lets the signal take its default action. A thread
//! that waited for signals could not do that for `abort` or a fault, which end the process at once.

use std::ffi::{CString, c_int};
use std::sync::{Mutex, PoisonError, TryLockError};
use std::{mem, ptr, thread, time::Duration};

static UNFINISHED: Mutex<Vec<CString>> = Mutex::new(Vec::new());

/// The signals that cannot be caught, or whose default action does not end the process.
const OTHERS: [c_int; 9] = {
    use libc::*;
    [SIGKILL, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGCHLD, SIGURG, SIGWINCH]
};

/// Makes every signal that would end the process remove the unfinished outputs first. A signal that
/// is ignored, as under `nohup`, or that has a handler, as under a profiler, is left alone.
pub fn remove_outputs_on_signals() {
    for signal in (1..=libc::SIGRTMAX()).filter(|signal| !OTHERS.contains(signal)) {
        // SAFETY: all zeros are a valid `sigaction`, and the handler is async-signal-safe.
        unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            // This fails for the few signals that the C library keeps for itself.
            let known = libc::sigaction(signal, ptr::null(), &mut action) == 0;
            // Rust handles these two only to report a stack overflow.
            let replaceable = action.sa_sigaction == libc::SIG_DFL
                || matches!(signal, libc::SIGSEGV | libc::SIGBUS);
            if known && replaceable {
                // With SIGXFSZ ignored, a write past the limit on file size returns an error.
                action.sa_sigaction = match signal {
                    libc::SIGXFSZ => libc::SIG_IGN,
                    _ => remove_and_end as extern "C" fn(c_int) as usize,
                };
                action.sa_flags = libc::SA_ONSTACK;
                libc::sigfillset(&mut action.sa_mask);
                libc::sigaction(signal, &action, ptr::null_mut());
            }
        }
    }
}

extern "C" fn remove_and_end(signal: c_int) {
    // Another thread may be creating or renaming a file. The wait is bounded, because the holder
    // may also be this thread, if it aborted. On Linux `try_lock` is one atomic operation.
    for _ in 0..10_000 {
        let paths = match UNFINISHED.try_lock() {
            Ok(paths) => paths,
            Err(TryLockError::Poisoned(paths)) => paths.into_inner(),
            Err(TryLockError::WouldBlock) => {
                thread::sleep(Duration::from_millis(1));
                continue;
            }
        };
        for path in paths.iter() {
            // SAFETY: the path is a C string.
            unsafe { libc::unlink(path.as_ptr()) };
        }
        // The lock stays held, so nothing is created or renamed before the process ends.
        mem::forget(paths);
        break;
    }
    // SAFETY: neither call has preconditions. The signal arrives as soon as this handler returns.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

/// Runs `change` on the list of unfinished files. A signal takes effect before it or after it.
pub(crate) fn with_unfinished<R>(change: impl FnOnce(&mut Vec<CString>) -> R) -> R {
    // SAFETY: all zeros are a valid `sigset_t`, and the calls touch only this thread's mask.
    let old = unsafe {
        let (mut all, mut old) = (mem::zeroed(), mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &all, &mut old);
        old
    };
    let mut paths = UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner);
    let result = change(&mut paths);
    drop(paths);
    // SAFETY: `old` is the mask that was saved above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &old, ptr::null_mut()) };
    result
}
