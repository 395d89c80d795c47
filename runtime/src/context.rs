//! The state that everything on one device shares, and the only way to its plugin.
//!
//! Each call makes the device current and puts the caller's back. After a fatal failure the context
//! is poisoned: later calls return that error without asking the driver, so they cannot hang.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use crate::abi::Kernel;
use crate::fault_word::FaultWords;
use crate::lock::lock;
use crate::plugin::{Failure, Handle, Loaded, Outcome, Plugin, Severity};
use crate::{Backend, Error, Facts, Result};

pub(crate) struct Context {
    pub(crate) facts: Facts,
    pub(crate) fault_words: Mutex<FaultWords>,
    /// Streams that were dropped, for reuse. They last as long as any event, because ROCm reads the
    /// stream that recorded an event whenever the event is used.
    pub(crate) idle_streams: Mutex<Vec<Handle>>,
    plugin: Box<dyn Plugin>,
    /// By the address of the kernel's descriptor. Each has a lock of its own, which is held while
    /// it is compiled, so that only threads that need the same kernel wait.
    modules: Mutex<HashMap<usize, Arc<Mutex<Option<Loaded>>>>>,
    poison: OnceLock<Error>,
}

impl Context {
    pub(crate) fn new(facts: Facts, plugin: Box<dyn Plugin>) -> Self {
        let (fault_words, idle_streams, modules, poison) = Default::default();
        Self { facts, fault_words, idle_streams, plugin, modules, poison }
    }

    /// Whether work is done when the call that enqueues it returns, so that nothing needs ordering.
    #[inline]
    pub(crate) fn is_synchronous(&self) -> bool {
        self.facts.id.backend == Backend::Host
    }

    /// Runs `calls` with the device current.
    #[inline(always)]
    pub(crate) fn call<T>(&self, calls: impl FnOnce(&dyn Plugin) -> Outcome<T>) -> Result<T> {
        if let Some(poison) = self.poison.get() {
            return Err(poison.clone());
        }
        self.with_current(calls).map_err(|failure| self.error(*failure))
    }

    /// Frees a resource, even in a poisoned context. It returns nothing, since destructors call it.
    pub(crate) fn release(&self, calls: impl Fn(&dyn Plugin) -> Outcome) {
        if let Err(failure) = self.with_current(calls) {
            self.error(*failure);
        }
    }

    /// Waits with `wait` before memory is reused or freed. Should that fail, the work may still be
    /// running, so this waits for the whole device before it reports the failure.
    #[inline]
    pub(crate) fn wait(&self, wait: impl FnOnce(&dyn Plugin) -> Outcome) -> Result<()> {
        self.call(wait).inspect_err(|_| drop(self.call(|plugin| plugin.synchronize())))
    }

    /// Loads a kernel's module, once.
    pub(crate) fn load(&self, kernel: &'static Kernel) -> Result<Loaded> {
        if self.is_synchronous() {
            return self.call(|plugin| plugin.load(kernel));
        }
        let key = std::ptr::from_ref(kernel).addr();
        let module = lock(&self.modules).entry(key).or_default().clone();
        match &mut *lock(&module) {
            Some(loaded) => Ok(*loaded),
            none => self.call(|plugin| Ok(*none.insert(plugin.load(kernel)?))),
        }
    }

    #[inline(always)]
    fn with_current<T>(&self, calls: impl FnOnce(&dyn Plugin) -> Outcome<T>) -> Outcome<T> {
        let previous = self.plugin.enter()?;
        let outcome = calls(&*self.plugin);
        // SAFETY: `previous` was this thread's state a moment ago.
        let left = previous.map_or(Ok(()), |previous| unsafe { self.plugin.leave(previous) });
        outcome.and_then(|value| left.map(|()| value))
    }

    #[cold]
    fn error(&self, failure: Failure) -> Error {
        if failure.severity != Severity::Fatal {
            return failure.into_error(self.facts.id.backend);
        }
        let poison = self.poison.get_or_init(|| Error::Poisoned {
            device: self.facts.id,
            cause: format!("{}: {}", failure.call, failure.reason),
            fault: lock(&self.fault_words).any_fault(),
        });
        poison.clone()
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // Our own streams have drained, but a foreign one or a graph may still run our kernels.
        let any_untracked = lock(&self.fault_words).any_untracked();
        if any_untracked {
            let _ = self.call(|plugin| plugin.synchronize());
        }
        for &stream in lock(&self.idle_streams).iter() {
            // SAFETY: the stream has drained, and no event is left.
            self.release(|plugin| unsafe { plugin.destroy_stream(stream) });
        }
        let words = std::mem::take(&mut *lock(&self.fault_words));
        for loaded in lock(&self.modules).values().filter_map(|module| *lock(module)) {
            // SAFETY: no function of this context is left, and nothing is running.
            self.release(|plugin| unsafe { plugin.unload(loaded) });
        }
        for page in words.pages {
            // SAFETY: every holder of a fault word also holds the context, so none is left.
            self.release(|plugin| unsafe { plugin.free(page) });
        }
    }
}
