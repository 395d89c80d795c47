//! Kernels that reduce a range for the runtime's reducer.
//!
//! A first launch leaves a result per block, and a second, of one block, combines those. Blocks and
//! lanes take whole subtrees of the pairwise tree over the range, so the result does not depend on
//! the size of the grid.

use lanesolve_abi::{Reduction, internals::result_param};

use super::operator::{Operator, from_words, to_words};
use crate::{Builder, LaneGroup, Number, Value};

impl Builder {
    /// Makes this a kernel that the runtime's `Reducer` launches: it reduces `term(i)` for each `i`
    /// of a range. Declare the kernel's own parameters first, and let every lane make this call.
    ///
    /// ```
    /// use lanesolve_llvm::{Block, Kernel, Reduction};
    ///
    /// let dot = Kernel::new("dot", Block::vector::<f64>(256), |k| {
    ///     let (x, y) = (k.pointer::<f64>("x"), k.pointer::<f64>("y"));
    ///     k.reduce(Reduction::Sum, |i| x.at(i).load() * y.at(i).load());
    /// });
    /// ```
    #[track_caller]
    pub fn reduce<'k, T: Number>(
        &'k self,
        reduction: Reduction,
        term: impl FnOnce(Value<'k, i64>) -> Value<'k, T>,
    ) {
        let (len, span) = (self.param::<i64>("len"), self.param::<i64>("span"));
        let is_final = self.param::<u32>("is_final").ne(0);
        let [partials, results] =
            ["partials", result_param(reduction)].map(|name| self.pointer::<T>(name));

        let term = |i| {
            let value = self.var(T::from_bits(0));
            self.either(is_final, || value.set(partials.at(i).load()), || value.set(term(i)));
            to_words(value.get())
        };
        let first = self.block().cast::<i64>() * span;
        let (range, operator) =
            ([first, (len - first).min(span) + first], Operator::of::<T>(reduction));
        let total = LaneGroup::block(self).reduce_range(range, i64::BITS, term, operator);
        self.when(self.lane().eq(0), || results.at(self.block()).store(from_words::<T>(&total)));
    }
}
