//! LLVM's disassembler, from the shared library that the build script found.
//!
//! The library is opened on first use, so that a program that loads no AMD code never pays for it.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use libloading::Library;

use crate::processor::Generation;

type Create = unsafe extern "C" fn(
    triple: *const c_char,
    processor: *const c_char,
    info: *mut c_void,
    tag: c_int,
    operand_callback: *const c_void,
    symbol_callback: *const c_void,
) -> *mut c_void;
type Next = unsafe extern "C" fn(*mut c_void, *const u8, u64, u64, *mut c_char, usize) -> usize;
type Dispose = unsafe extern "C" fn(*mut c_void);

struct Llvm {
    create: Create,
    next: Next,
    dispose: Dispose,
    _library: Library,
}

static LLVM: LazyLock<Result<Llvm, libloading::Error>> = LazyLock::new(|| {
    // SAFETY: the library is LLVM, and the signatures are those of llvm-c/Target.h and
    // llvm-c/Disassembler.h. The pointers stay valid because a static is never dropped.
    unsafe {
        let library = Library::new(env!("LANESOLVE_SIM_LLVM"))?;
        for part in ["TargetInfo", "Target", "TargetMC", "Disassembler"] {
            let name = format!("LLVMInitializeAMDGPU{part}");
            library.get::<unsafe extern "C" fn()>(name.as_str())?();
        }
        Ok(Llvm {
            create: *library.get("LLVMCreateDisasmCPU")?,
            next: *library.get("LLVMDisasmInstruction")?,
            dispose: *library.get("LLVMDisasmDispose")?,
            _library: library,
        })
    }
});

/// One instruction, as LLVM prints it.
#[derive(Clone, Debug)]
pub struct Line {
    /// Where it is in the loaded code object.
    pub address: u64,
    /// The length of its encoding.
    pub bytes: u64,
    /// Its assembly text.
    pub text: String,
}

/// Disassembles `code`, which is loaded at `address`.
pub(crate) fn disassemble(processor: &str, code: &[u8], address: u64) -> Result<Vec<Line>, String> {
    // LLVM ends the process when it does not know a processor.
    Generation::of(processor).ok_or_else(|| format!("unknown processor {processor:?}"))?;
    let llvm = LLVM.as_ref().map_err(|error| format!("cannot load LLVM: {error}"))?;
    let processor = CString::new(processor).expect("known names hold no NUL");
    let triple = c"amdgcn-amd-amdhsa";
    // SAFETY: both strings end in NUL, and the callbacks are optional.
    let context = unsafe {
        (llvm.create)(triple.as_ptr(), processor.as_ptr(), null_mut(), 0, null(), null())
    };
    if context.is_null() {
        return Err("this LLVM has no AMDGPU disassembler".into());
    }
    let (mut lines, mut done, mut text) = (Vec::new(), 0, [0; 256]);
    while done < code.len() {
        let (rest, address) = (&code[done..], address + done as u64);
        // SAFETY: the context is live, and each buffer comes with its length.
        let bytes = unsafe {
            let length = rest.len() as u64;
            (llvm.next)(context, rest.as_ptr(), length, address, text.as_mut_ptr(), text.len())
        };
        if bytes == 0 {
            break;
        }
        // SAFETY: on success LLVM ends the text with a NUL, within the buffer.
        let text = unsafe { CStr::from_ptr(text.as_ptr()) }.to_string_lossy();
        lines.push(Line { address, bytes: bytes as u64, text: text.trim().to_owned() });
        done += bytes;
    }
    // SAFETY: the context is live, and not used again.
    unsafe { (llvm.dispose)(context) };
    if done < code.len() {
        return Err(format!("no instruction is encoded at {:#x}", address + done as u64));
    }
    Ok(lines)
}
