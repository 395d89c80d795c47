//! Loads, stores and atomics, and the windows that make addresses generic.

use std::ffi::CStr;
use std::io::Write;
use std::ops::Range;

use lanesolve_sim_core::{Access, Context, Finding, Kind, Space, lanes};

use super::op::{Op, Reference, Update};
use super::warp::Lanes;

/// The size of a window.
pub(super) const WINDOW: u64 = 1 << 32;
/// Shared memory's window. As on hardware, it is at the same address in every block.
pub(super) const SHARED: u64 = 0x1000 * WINDOW;
/// Private memory's window, at the same address in every lane.
pub(super) const PRIVATE: u64 = 0x1100 * WINDOW;
/// The global address of a module's variables.
pub(super) const DATA: u64 = 0x1200 * WINDOW;

/// The most bytes that a vector holds.
const VECTOR: usize = 64;

/// A lane's asynchronous copy that it has not waited for.
pub(super) struct Pending {
    lane: usize,
    target: (Access, u64),
    data: Vec<u8>,
}

impl Reference {
    #[inline]
    fn resolve(&self, op: &Op, base: u64, len: usize) -> (Access, u64) {
        let address = base.wrapping_add(self.offset) & self.base.mask();
        let (space, address) = match (self.space, address & !(WINDOW - 1)) {
            (Some(space), _) => (space, address),
            (None, SHARED) => (Space::Shared, address - SHARED),
            (None, PRIVATE) => (Space::Private, address - PRIVATE),
            (None, _) => (Space::Global, address),
        };
        (Access { space, align: len as u32, atomic: self.atomic, site: op.line }, address)
    }
}

fn slice<'a>(of: &'a [u8], at: u64, len: usize, op: &Op, lane: usize) -> Result<&'a [u8], Finding> {
    of.get(at as usize..).and_then(|rest| rest.get(..len)).ok_or_else(|| {
        let message =
            format!("read at offset {at} of {} bytes of parameters or constants", of.len());
        Finding::new(Kind::OutOfRange, lane, op.line, message)
    })
}

impl Lanes<'_> {
    /// Spreads loaded bytes over an instruction's outputs.
    #[inline]
    fn scatter(&mut self, op: &Op, at: &Reference, lane: usize, data: &[u8; VECTOR + 8]) {
        for (index, &output) in op.outputs.iter().enumerate() {
            let word = data[index * at.element.bytes()..].first_chunk().expect("there is slack");
            self.registers[output][lane] = at.element.extend(u64::from_le_bytes(*word));
        }
    }

    pub(super) fn load_param(
        &mut self,
        op: &Op,
        at: &Reference,
        active: u32,
    ) -> Result<(), Finding> {
        let (mut data, len) = ([0; VECTOR + 8], op.outputs.len() * at.element.bytes());
        for lane in lanes(active) {
            let offset = self.registers[op.inputs[0]][lane].wrapping_add(at.offset);
            data[..len].copy_from_slice(slice(self.args, offset, len, op, lane)?);
            self.scatter(op, at, lane, &data);
        }
        Ok(())
    }

    pub(super) fn load(
        &mut self,
        op: &Op,
        (at, used): (&Reference, &[Range<usize>]),
        active: u32,
        context: &mut Context<'_>,
    ) -> Result<(), Finding> {
        let (mut data, len) = ([0; VECTOR + 8], op.outputs.len() * at.element.bytes());
        self.paths.polled |= at.atomic.is_some();
        for lane in lanes(active) {
            let (access, address) = at.resolve(op, self.registers[op.inputs[0]][lane], len);
            if address.wrapping_sub(DATA) < WINDOW {
                let constant = slice(&self.kernel.data, address - DATA, len, op, lane)?;
                data[..len].copy_from_slice(constant);
            } else if at.incoherent && context.launch_wrote(address) {
                let message = "a non-coherent load of what this launch has written";
                return Err(Finding::new(Kind::Race, lane, op.line, message));
            } else {
                for run in used {
                    let access =
                        if run.start == 0 { access } else { Access { align: 1, ..access } };
                    context.load(
                        access,
                        lane,
                        address + run.start as u64,
                        &mut data[run.clone()],
                    )?;
                }
            }
            self.scatter(op, at, lane, &data);
        }
        Ok(())
    }

    pub(super) fn store(
        &self,
        op: &Op,
        at: &Reference,
        active: u32,
        context: &mut Context<'_>,
    ) -> Result<(), Finding> {
        let (values, size) = (&op.inputs[1..], at.element.bytes());
        let (mut data, len) = ([0; VECTOR + 8], values.len() * size);
        for lane in lanes(active) {
            // Each element overwrites the excess of the one before.
            for (index, &value) in values.iter().enumerate() {
                data[index * size..][..8]
                    .copy_from_slice(&self.registers[value][lane].to_le_bytes());
            }
            let (access, address) = at.resolve(op, self.registers[op.inputs[0]][lane], len);
            context.store(access, lane, address, &data[..len])?;
        }
        Ok(())
    }

    pub(super) fn copy(
        &mut self,
        op: &Op,
        ([to, from], len): (&[Reference; 2], usize),
        active: u32,
        context: &mut Context<'_>,
    ) -> Result<(), Finding> {
        for lane in lanes(active) {
            let (access, address) = from.resolve(op, self.registers[op.inputs[1]][lane], len);
            let mut data = vec![0; len];
            context.load(access, lane, address, &mut data)?;
            let target = to.resolve(op, self.registers[op.inputs[0]][lane], len);
            context.start_store(target.0, lane, target.1, &data)?;
            self.copies.push(Pending { lane, target, data });
        }
        Ok(())
    }

    pub(super) fn await_copies(
        &mut self,
        active: u32,
        context: &mut Context<'_>,
    ) -> Result<(), Finding> {
        let mut own = self.copies.extract_if(.., |it| active >> it.lane & 1 != 0);
        own.try_for_each(|Pending { lane, target: (access, address), data }| {
            context.finish_store(access, lane, address, &data)
        })
    }

    pub(super) fn atomic(
        &mut self,
        op: &Op,
        (at, update): (&Reference, &Update),
        active: u32,
        context: &mut Context<'_>,
    ) -> Result<(), Finding> {
        let len = at.element.bytes();
        self.paths.polled = true;
        for lane in lanes(active) {
            let [base, b, c] = [0, 1, 2].map(|input| self.registers[op.inputs[input]][lane]);
            let (access, address) = at.resolve(op, base, len);
            let old = context.update(access, lane, address, len, |old| update(old, b, c))?;
            op.outputs.iter().for_each(|&output| self.registers[output][lane] = old);
        }
        Ok(())
    }

    /// `vprintf`, for a constant format without conversions.
    pub(super) fn print(&mut self, op: &Op, active: u32) -> Result<(), Finding> {
        for lane in lanes(active) {
            let offset = self.registers[op.inputs[0]][lane].wrapping_sub(DATA) as usize;
            let text = self.kernel.data.get(offset..).map(CStr::from_bytes_until_nul);
            let Some(text) = text.and_then(Result::ok).filter(|it| !it.to_bytes().contains(&b'%'))
            else {
                let message = "only a constant format without `%` can be printed";
                return Err(Finding::new(Kind::Unsupported, lane, op.line, message));
            };
            // A kernel cannot tell whether its output arrives.
            let mut stdout = std::io::stdout();
            let _ = stdout.write_all(text.to_bytes()).and_then(|()| stdout.flush());
            self.registers[op.outputs[0]][lane] = 0;
        }
        Ok(())
    }
}
