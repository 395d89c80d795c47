//! The floating-point mode that kernels assume: subnormals kept, rounding to nearest, no traps.
//!
//! A program linked with `-ffast-math` flushes to zero, and one built with `-ffpe-trap` would die
//! on a singular system. The mode belongs to a thread, so each that runs blocks enters it.

/// While this lives, the thread is in the standard mode. Afterwards it has its own mode again, and
/// its own exception flags: those that a singular system raises say nothing about the caller's code.
pub(super) struct StandardMode {
    callers: register::Bits,
}

impl StandardMode {
    #[inline]
    pub(super) fn enter() -> Self {
        let callers = register::read();
        if callers & register::CONTROL != register::STANDARD {
            register::write(callers & !register::CONTROL | register::STANDARD);
        }
        Self { callers }
    }
}

impl Drop for StandardMode {
    #[inline]
    fn drop(&mut self) {
        // Reading the flags to see whether they have changed would cost more than writing them.
        register::write(self.callers);
    }
}

/// MXCSR, which holds the mode and the flags.
#[cfg(target_arch = "x86_64")]
pub(super) mod register {
    use std::arch::asm;

    pub(crate) type Bits = u32;
    /// DAZ, the exception masks, the rounding direction and FTZ.
    pub(crate) const CONTROL: Bits = 0xffc0;
    pub(crate) const STANDARD: Bits = 0x1f80;

    #[inline]
    pub(crate) fn read() -> Bits {
        let mut bits = 0;
        // SAFETY: stores four bytes to a local.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut bits, options(nostack, preserves_flags)) };
        bits
    }

    #[inline]
    pub(crate) fn write(bits: Bits) {
        // SAFETY: sets either the mode that Rust assumes, or the one that the thread came with.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const bits, options(nostack)) };
    }
}

/// The mode, FPCR, in the low half, and the flags, FPSR, in the high half.
#[cfg(target_arch = "aarch64")]
pub(super) mod register {
    use std::arch::asm;

    pub(crate) type Bits = u64;
    /// DN, FZ, the rounding direction, the trap enables, AH and FIZ.
    pub(crate) const CONTROL: Bits = 0x03c0_9f03;
    pub(crate) const STANDARD: Bits = 0;

    #[inline]
    pub(crate) fn read() -> Bits {
        let (mode, flags): (Bits, Bits);
        // SAFETY: reads registers that user code may read.
        unsafe {
            asm!("mrs {}, fpcr", "mrs {}, fpsr", out(reg) mode, out(reg) flags, options(nostack))
        };
        flags << 32 | mode
    }

    #[inline]
    pub(crate) fn write(bits: Bits) {
        let (mode, flags) = (bits & 0xffff_ffff, bits >> 32);
        // SAFETY: sets either the mode that Rust assumes, or the one that the thread came with.
        unsafe {
            let current: Bits;
            asm!("mrs {}, fpcr", "msr fpsr, {}", out(reg) current, in(reg) flags, options(nostack));
            // Writing the mode stalls some cores, and is rarely needed.
            if current != mode {
                asm!("msr fpcr, {}", in(reg) mode, options(nostack));
            }
        }
    }
}

/// No CPU target exists for other machines, so no kernel runs on them.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
pub(super) mod register {
    pub(crate) type Bits = u32;
    pub(crate) const CONTROL: Bits = 0;
    pub(crate) const STANDARD: Bits = 0;

    pub(crate) fn read() -> Bits {
        STANDARD
    }

    pub(crate) fn write(_: Bits) {}
}
