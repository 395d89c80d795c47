//! Functions for kernels that are written in other languages.
//!
//! An export is the program of one thread, on the CPU as on a GPU. It is part of no launch: it has
//! no block, no shared memory of its own and no fault word.

use crate::ir::{Ir, Raw};
use crate::kernel::is_identifier;
use crate::{Block, Builder, Number, Target, Value};

type Body = dyn Fn(&Builder) -> Option<Raw> + Send + Sync;

/// A C function, which a [`Library`](crate::Library) compiles.
///
/// Its parameters are those that the body declares, in that order. A [`Fault`](crate::Fault) in it
/// is printed, except on AMD GPUs, and then traps.
pub struct Export {
    name: String,
    body: Box<Body>,
}

impl Export {
    /// A function without a result. The name is a C identifier.
    #[track_caller]
    pub fn new(name: impl Into<String>, body: impl Fn(&Builder) + Send + Sync + 'static) -> Self {
        let body = move |k: &Builder| {
            body(k);
            None
        };
        Self::named(name.into(), Box::new(body))
    }

    /// A function that returns what `body` gives.
    #[track_caller]
    pub fn returning<T: Number>(
        name: impl Into<String>,
        body: impl Fn(&Builder) -> Value<'_, T> + Send + Sync + 'static,
    ) -> Self {
        Self::named(name.into(), Box::new(move |k| Some(body(k).raw)))
    }

    #[track_caller]
    fn named(name: String, body: Box<Body>) -> Self {
        assert!(is_identifier(&name), "an export's name must be a C identifier, not {name:?}");
        Self { name, body }
    }

    /// Adds the function to a module.
    pub(crate) fn generate(&self, ir: Ir, target: &'static Target) -> Ir {
        Builder::generate_export(ir, target, Block::team(1).on(target).0, &self.name, &*self.body)
    }
}
