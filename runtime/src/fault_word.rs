//! The words in pinned memory through which kernels report a misuse. Each stream has its own, so
//! that one thread cannot take another's error.
//!
//! Pinning is slow and unpinning stalls the device, so words come from pages that last as long as
//! the context. Whoever holds a word also holds its context.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::abi::Fault;
use crate::plugin::{Handle, Memory, Outcome, Plugin, Space};
use crate::{DeviceId, Error, Result};

const PAGE_BYTES: usize = 4096;

#[derive(Debug)]
pub(crate) struct FaultWord {
    /// Its address for kernels.
    pub(crate) address: u64,
    host: Handle,
}

impl FaultWord {
    #[inline]
    fn atomic(&self) -> &AtomicU32 {
        // SAFETY: the word is aligned, and its page outlives it.
        unsafe { AtomicU32::from_ptr(self.host.pointer()) }
    }

    #[inline]
    fn fault(&self) -> Option<Fault> {
        match self.atomic().load(Ordering::Relaxed) {
            0 => None,
            code => Fault::from_code(code),
        }
    }

    /// Reports a fault without clearing it, so that its stream reports it too.
    #[inline]
    pub(crate) fn peek(&self, device: DeviceId) -> Result<()> {
        self.fault().map_or(Ok(()), |fault| Err(Error::Fault { device, fault }))
    }

    /// Reports a fault, and clears it.
    #[inline]
    pub(crate) fn take(&self, device: DeviceId) -> Result<()> {
        self.peek(device).inspect_err(|_| self.atomic().store(0, Ordering::Relaxed))
    }
}

/// All the fault words of a context.
#[derive(Default)]
pub(crate) struct FaultWords {
    pub(crate) pages: Vec<Memory>,
    /// A word is free when only this list holds it.
    words: Vec<Arc<FaultWord>>,
    /// Work on a foreign stream outlives our wrapper, so its word is never given to another.
    foreign: HashMap<Handle, Arc<FaultWord>>,
    /// A graph outlives the stream that it was captured on, so the same holds for that one's word.
    captured: Vec<Arc<FaultWord>>,
}

impl FaultWords {
    /// A zeroed word that no other stream holds.
    pub(crate) fn acquire(&mut self, plugin: &dyn Plugin) -> Outcome<Arc<FaultWord>> {
        let word = match self.words.iter().find(|word| Arc::strong_count(word) == 1) {
            Some(word) => word.clone(),
            None => self.grow(plugin)?,
        };
        word.atomic().store(0, Ordering::Relaxed);
        Ok(word)
    }

    /// The word of a foreign stream: the same each time.
    pub(crate) fn of_foreign(
        &mut self,
        plugin: &dyn Plugin,
        stream: Handle,
    ) -> Outcome<Arc<FaultWord>> {
        if let Some(word) = self.foreign.get(&stream) {
            return Ok(word.clone());
        }
        let word = self.acquire(plugin)?;
        self.foreign.insert(stream, word.clone());
        Ok(word)
    }

    /// Keeps a word from other streams, because a graph may write it at any time from now on.
    pub(crate) fn keep_for_graph(&mut self, word: &Arc<FaultWord>) {
        if !self.captured.iter().any(|kept| Arc::ptr_eq(kept, word)) {
            self.captured.push(word.clone());
        }
    }

    /// Whether work may be running that is on no stream of ours.
    pub(crate) fn any_untracked(&self) -> bool {
        !self.foreign.is_empty() || !self.captured.is_empty()
    }

    /// A fault that a live stream has not reported yet.
    pub(crate) fn any_fault(&self) -> Option<Fault> {
        self.words.iter().filter(|word| Arc::strong_count(word) > 1).find_map(|word| word.fault())
    }

    fn grow(&mut self, plugin: &dyn Plugin) -> Outcome<Arc<FaultWord>> {
        let offset = self.words.len() * size_of::<u32>() % PAGE_BYTES;
        if offset == 0 {
            self.pages.push(plugin.allocate(Space::Pinned, PAGE_BYTES)?);
        }
        let page = self.pages[self.pages.len() - 1];
        let host = Handle(page.host.expect("the page is pinned").0 + offset);
        let word = Arc::new(FaultWord { address: page.address + offset as u64, host });
        self.words.push(word.clone());
        Ok(word)
    }
}
