//! Runs a wave's memory instructions, lane by lane, through the core's checks.

use lanesolve_sim_core::{self as core, Context, Finding, Kind, Ordering, Scope, Space, lanes};

use crate::access::{Access, Action, Atomicity, Extend};
use crate::instruction::ScalarLoad;
use crate::kernel::{ARGUMENTS, DISPATCH, IMAGE};
use crate::processor::{EXEC, PRIVATE_APERTURE, SHARED_APERTURE};
use crate::registers::JUNK;
use crate::wave::Wave;

const LOW_HALF: u64 = u32::MAX as u64;

fn resolve(space: Option<Space>, address: u64) -> (Space, u64) {
    let space = space.unwrap_or(match address & !LOW_HALF {
        SHARED_APERTURE => Space::Shared,
        PRIVATE_APERTURE => Space::Private,
        _ => Space::Global,
    });
    (space, if space == Space::Global { address } else { address & LOW_HALF })
}

/// What the address must be a multiple of. LLVM merges neighbouring words into one wide access
/// whatever their alignment, except in shared memory and for atomics.
fn alignment(space: Option<Space>, bytes: usize, atomic: bool) -> u32 {
    let natural = bytes.next_power_of_two() as u32;
    if atomic || space == Some(Space::Shared) { natural } else { natural.min(4) }
}

impl Extend {
    fn apply(self, word: [u8; 4]) -> u32 {
        match self {
            Self::Narrow { bytes, signed: true } => {
                let spare = 32 - 8 * bytes;
                (i32::from_le_bytes(word) << spare >> spare) as u32
            }
            _ => u32::from_le_bytes(word),
        }
    }
}

impl Wave<'_> {
    /// Reads memory that the driver set up, if `address` lies there.
    fn constant(&self, address: u64, lane: usize, data: &mut [u8]) -> Result<bool, Finding> {
        let (bytes, what) = match address & !LOW_HALF {
            ARGUMENTS => (&self.arguments[..], "the arguments"),
            DISPATCH => (&self.dispatch[..], "the dispatch packet"),
            IMAGE => (&self.kernel.image[..], "the code object"),
            _ => return Ok(false),
        };
        let (offset, len) = ((address & LOW_HALF) as usize, data.len());
        data.copy_from_slice(bytes.get(offset..offset + len).ok_or_else(|| {
            self.finding(
                Kind::OutOfRange,
                lane,
                format!("read of {len} bytes at offset {offset} of {what}"),
            )
        })?);
        Ok(true)
    }

    pub(crate) fn scalar_load(
        &mut self,
        load: &ScalarLoad,
        context: &mut Context<'_>,
    ) -> Result<(), Finding> {
        let registers = &self.registers;
        let address =
            registers.scalar(load.base, true).wrapping_add(registers.scalar(load.index, false));
        let address = address.wrapping_add_signed(load.offset);
        let mut words = [[0; 4]; 16];
        let data = &mut words.as_flattened_mut()[..load.bytes];
        if !self.constant(address, 0, data)? {
            let align = alignment(None, load.bytes, false);
            let access =
                core::Access { space: Space::Global, align, atomic: None, site: self.site() };
            context.load(access, 0, address, data)?;
            if (address..).take(load.bytes).any(|byte| context.launch_wrote(byte)) {
                let message = "the scalar cache may hold older data than this launch wrote";
                return Err(self.finding(Kind::Race, 0, message));
            }
        }
        let registers = &mut self.registers.scalars[load.to..][..load.bytes.div_ceil(4)];
        registers.iter_mut().zip(words).for_each(|(to, word)| *to = load.extend.apply(word));
        Ok(())
    }

    /// Fills private memory with junk. A spilled register may be reloaded in more lanes than
    /// stored it, so reading private memory that was never written is no finding.
    pub(crate) fn fill_private(&self, context: &mut Context<'_>) -> Result<(), Finding> {
        let access = core::Access { space: Space::Private, align: 1, atomic: None, site: 0 };
        let junk = [JUNK.to_le_bytes(); 16];
        let size = self.kernel.descriptor.private_bytes as usize;
        for lane in 0..self.registers.lanes {
            for offset in (0..size).step_by(64) {
                let data = &junk.as_flattened()[..64.min(size - offset)];
                context.store(access, lane, offset as u64, data)?;
            }
        }
        Ok(())
    }

    pub(crate) fn access(
        &mut self,
        access: &Access,
        context: &mut Context<'_>,
    ) -> Result<(), Finding> {
        let active = self.registers.mask(EXEC);
        let (mut addresses, mut base) = ([0; 64], [0]);
        self.registers.read(&access.vector, &mut addresses[..self.registers.lanes]);
        self.registers.read(&access.scalar, &mut base);
        let frame = self.registers.scalar(access.wave_offset, false) / self.registers.lanes as u64;
        let base = base[0].wrapping_add(frame);

        let scope = match access.atomicity {
            Atomicity::Plain => None,
            Atomicity::Atomic(scope) => Some(scope),
            // Flags and fault words are written at one address per wave, and arrays are not.
            Atomicity::Unknown => {
                let mut addresses = lanes(active).map(|lane| addresses[lane]);
                let first = addresses.next();
                addresses.all(|address| Some(address) == first).then_some(Scope::Device)
            }
        };
        let atomic = scope.map(|scope| (Ordering::Relaxed, scope));
        let align =
            alignment(access.space, access.bytes, matches!(access.action, Action::Atomic { .. }));
        let gives_result =
            matches!(access.action, Action::Load | Action::Atomic { result: Some(_), .. });
        self.outstanding.release(context);
        for part in &access.parts {
            for lane in lanes(active) {
                let address = base.wrapping_add(addresses[lane]).wrapping_add_signed(part.offset);
                let (space, address) = resolve(access.space, address);
                let how = core::Access { space, align, atomic, site: self.site() };
                self.outstanding.issue(space, gives_result);
                self.access_lane(access, part.register, how, lane, address, context)?;
            }
        }
        if atomic.is_some() && gives_result {
            self.outstanding.observed(context);
        }
        Ok(())
    }

    #[inline]
    fn access_lane(
        &mut self,
        access: &Access,
        first: usize,
        how: core::Access,
        lane: usize,
        address: u64,
        context: &mut Context<'_>,
    ) -> Result<(), Finding> {
        let (bytes, count) = (access.bytes, access.bytes.div_ceil(4));
        let mut words = [[0; 4]; 4];
        match access.action {
            Action::Load => {
                let data = &mut words.as_flattened_mut()[..bytes];
                if !self.constant(address, lane, data)? {
                    context.load(how, lane, address, data)?;
                }
                for (register, word) in
                    self.registers.vectors[first..][..count].iter_mut().zip(words)
                {
                    let value = access.extend.apply(word);
                    register[lane] =
                        access.half.map_or(value, |half| half.insert(register[lane], value));
                }
            }
            Action::Store => {
                for (word, register) in
                    words.iter_mut().zip(&self.registers.vectors[first..][..count])
                {
                    let value = register[lane];
                    *word = access.half.map_or(value, |half| half.extract(value)).to_le_bytes();
                }
                context.store(how, lane, address, &words.as_flattened()[..bytes])?;
            }
            Action::Atomic { change, signed, expected, result } => {
                let vectors = &mut self.registers.vectors;
                let widen =
                    |value: u64| if signed && bytes == 4 { value as i32 as u64 } else { value };
                let read = |first: usize| {
                    let words = vectors[first..][..count].iter().rev();
                    widen(words.fold(0, |value, word| value << 32 | u64::from(word[lane])))
                };
                let (operand, expected) = (read(first), expected.map_or(0, read));
                let change = |old| change(widen(old), operand, expected);
                let old = context.update(how, lane, address, bytes, change)?;
                if let Some(first) = result {
                    for (register, shift) in vectors[first..][..count].iter_mut().zip([0, 32]) {
                        register[lane] = (old >> shift) as u32;
                    }
                }
            }
        }
        Ok(())
    }
}
