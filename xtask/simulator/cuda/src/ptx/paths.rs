//! Which lanes of a warp run next: Volta's independent thread scheduling.
//!
//! Lanes start together. After their first divergent branch or barrier, any subset of those at one
//! instruction may run ahead. Most choices are still the orderly one, which reconverges them, since
//! races are found whatever the order and a converged warp is far cheaper to interpret.

use lanesolve_sim_core::Context;

/// Lanes that are ready to run the same instruction.
#[derive(Clone, Copy)]
pub(super) struct Path {
    pub pc: usize,
    pub lanes: u32,
}

#[derive(Default)]
pub(super) struct Paths {
    /// At most one for each instruction.
    ready: Vec<Path>,
    /// Once the lanes may part, one choice in `1 << calm` is a random one.
    calm: Option<u32>,
    /// Whether lanes may be spinning until others of the warp have had a turn.
    pub polled: bool,
}

impl Paths {
    pub(super) fn is_empty(&self) -> bool {
        self.ready.is_empty()
    }

    pub(super) fn push(&mut self, pc: usize, lanes: u32) {
        match self.ready.iter_mut().find(|path| path.pc == pc) {
            Some(path) => path.lanes |= lanes,
            None => self.ready.extend((lanes != 0).then_some(Path { pc, lanes })),
        }
    }

    /// Lets the lanes part from now on.
    pub(super) fn loosen(&mut self, context: &mut Context<'_>) {
        if self.calm.is_none() && !context.is_counting() {
            self.calm = Some([0, 2, 3, 4, 5, 5, 6, 6][context.random() as usize % 8]);
        }
    }

    pub(super) fn pick(&mut self, context: &mut Context<'_>) -> Option<Path> {
        let behind = (0..self.ready.len()).min_by_key(|&at| self.ready[at].pc)?;
        let wild = self.calm.is_some_and(|calm| context.random().trailing_zeros() >= calm);
        if !std::mem::take(&mut self.polled) && !wild {
            return Some(self.ready.swap_remove(behind));
        }
        let random = context.random();
        let Path { pc, lanes } = self.ready.swap_remove((random >> 40) as usize % self.ready.len());
        let chosen = match lanes & random as u32 {
            some if some != 0 && wild && random >> 32 & 1 == 0 => some,
            _ => lanes,
        };
        self.push(pc, lanes & !chosen);
        Some(Path { pc, lanes: chosen })
    }
}
