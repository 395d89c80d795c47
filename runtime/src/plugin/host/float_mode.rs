//! The floating-point mode that kernels assume: subnormals kept, rounding to nearest, no traps.
//!
//! A program linked with `-ffast-math` flushes to zero, and one built with `-ffpe-trap` would die
//! on a singular system. The mode belongs to a thread, so each that runs blocks enters it.

/// While this lives, the thread is in the standard mode.
pub(super) struct StandardMode {
    /// The caller's mode, if it differs. Writing the register is slow, and rarely needed.
    callers: Option<register::Bits>,
}

impl StandardMode {
    #[inline]
    pub(super) fn enter() -> Self {
        let current = register::read();
        let differs = current & register::CONTROL != register::STANDARD;
        if differs {
            register::write(current & !register::CONTROL | register::STANDARD);
        }
        Self { callers: differs.then_some(current) }
    }
}

impl Drop for StandardMode {
    #[inline]
    fn drop(&mut self) {
        if let Some(callers) = self.callers {
            register::write(callers);
        }
    }
}

/// MXCSR.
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

/// FPCR.
#[cfg(target_arch = "aarch64")]
pub(super) mod register {
    use std::arch::asm;

    pub(crate) type Bits = u64;
    /// DN, FZ, the rounding direction, the trap enables, AH and FIZ.
    pub(crate) const CONTROL: Bits = 0x03c0_9f03;
    pub(crate) const STANDARD: Bits = 0;

    #[inline]
    pub(crate) fn read() -> Bits {
        let bits;
        // SAFETY: reads a register that user code may read.
        unsafe { asm!("mrs {}, fpcr", out(reg) bits, options(nostack, preserves_flags)) };
        bits
    }

    #[inline]
    pub(crate) fn write(bits: Bits) {
        // SAFETY: sets either the mode that Rust assumes, or the one that the thread came with.
        unsafe { asm!("msr fpcr, {}", in(reg) bits, options(nostack)) };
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
