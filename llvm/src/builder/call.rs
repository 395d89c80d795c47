//! Calls from an export: to another export, and back to its caller.

use super::{Builder, Number, Ptr, Value};
use crate::ir::Raw;

/// A [`Value`] or a [`Ptr`], as an argument of [`Builder::call`].
#[derive(Clone, Copy)]
pub struct Argument<'k>(Raw, std::marker::PhantomData<&'k Builder>);

impl<'k, T: Number> From<Value<'k, T>> for Argument<'k> {
    fn from(value: Value<'k, T>) -> Self {
        Self(value.raw, Default::default())
    }
}

impl<'k, T: Number> From<Ptr<'k, T>> for Argument<'k> {
    fn from(pointer: Ptr<'k, T>) -> Self {
        Self(pointer.generic(), Default::default())
    }
}

/// A function of an export's caller, with the context to pass it.
#[derive(Clone, Copy)]
pub struct Callback<'k> {
    pub(crate) function: Ptr<'k, u64>,
    pub(crate) context: Ptr<'k, u64>,
}

impl Callback<'_> {
    /// Calls it. It may wait for other lanes.
    pub fn call(self) {
        self.function.k.ir.call_back(self.function.base, self.context.base);
    }
}

impl Builder {
    /// Declares an export's next two parameters: `void (*name)(void *), void *name_context`.
    #[track_caller]
    pub fn callback(&self, name: &str) -> Callback<'_> {
        assert!(self.is_export(), "only an export can take a callback");
        Callback { function: self.pointer(name), context: self.pointer(&format!("{name}_context")) }
    }

    /// Calls an export that comes earlier in the same library.
    ///
    /// # Panics
    ///
    /// If none has this name and these types.
    #[track_caller]
    pub fn call<T: Number>(&self, name: &str, args: &[Argument<'_>]) -> Value<'_, T> {
        let (args, types): (Vec<_>, Vec<_>) =
            args.iter().map(|arg| (arg.0, arg.0.get_type())).unzip();
        let wanted = self.ir.function_type(Some(self.type_of::<T>(false)), &types);
        let found = self.ir.module.get_function(name).map(|function| function.get_type());
        assert!(found == Some(wanted), "no earlier export is named {name} and has these types");
        self.builtin(name, &args)
    }
}
