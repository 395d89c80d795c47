//! Variables, branches and loops.
//!
//! On a CPU vector, a varying condition narrows the *mask* of active lanes instead of branching.
//! Code under a mask runs only while some lane is active, and its stores affect active lanes alone.
//!
//! A public function that takes closures only boxes them and passes them on. A catalogue has
//! thousands of them, and rustc would otherwise compile the whole function again for each.

use super::scalar::bytes;
use super::{Builder, Class, Int, Operand, Scalar, Value};
use crate::ir::{Op, Raw};

/// Generates the code of a branch or a loop.
type Body<'a> = Box<dyn FnOnce() + 'a>;

/// A mutable `T` in each lane.
#[derive(Clone, Copy)]
pub struct Var<'k, T> {
    /// Kept only for its type, and for whether it is varying.
    initial: Value<'k, T>,
    slot: Raw,
    /// The mask under which it was declared.
    scope: Option<Raw>,
}

impl<'k, T: Scalar> Var<'k, T> {
    /// A variable that is uniform or varying as `initial` is.
    pub(crate) fn like(initial: Value<'k, T>) -> Self {
        let k = initial.k;
        let slot = k.in_prologue(|| k.ir.alloca(initial.raw.get_type(), bytes::<T>()));
        k.ir.store(initial.raw, slot, bytes::<T>());
        Self { initial, slot, scope: k.mask.get() }
    }

    /// The current value.
    pub fn get(self) -> Value<'k, T> {
        let Value { k, raw, varying, .. } = self.initial;
        Value::new(k, k.ir.load(raw.get_type(), self.slot, bytes::<T>()), varying)
    }

    /// Assigns in the lanes that get here.
    #[track_caller]
    pub fn set(self, value: impl Operand<'k, T>) {
        let Value { k, varying, .. } = self.initial;
        let value = match k.mask_within(self.scope) {
            Some(active) if varying => active.select(value, self.get()),
            _ => value.value(k),
        };
        assert!(varying || !value.varying, "a uniform variable cannot hold a varying value");
        k.ir.store(value.broadcast_if(varying), self.slot, bytes::<T>());
    }
}

impl Builder {
    /// A new variable.
    pub fn var<'k, T: Scalar>(&'k self, initial: impl Operand<'k, T>) -> Var<'k, T> {
        Var::like(Value::new(self, initial.value(self).broadcast_if(true), true))
    }

    /// A new variable that only ever holds uniform values, so that a CPU keeps it in a scalar
    /// register. Assign to it only where all the lanes of a block go together.
    #[track_caller]
    pub fn uniform_var<'k, T: Scalar>(&'k self, initial: impl Operand<'k, T>) -> Var<'k, T> {
        let initial = initial.value(self);
        assert!(!initial.varying, "a uniform variable cannot hold a varying value");
        Var::like(initial)
    }

    /// Runs `then` in the lanes where `condition` holds. Values made inside stay inside: pass
    /// results out through a [`Var`].
    pub fn when(&self, condition: Value<'_, bool>, then: impl FnOnce()) {
        self.either(condition, then, || {});
    }

    /// [`when`](Self::when), for a condition that seldom holds.
    pub fn when_rare(&self, condition: Value<'_, bool>, then: impl FnOnce()) {
        if condition.known() != Some(false) {
            self.guarded(condition, true, Box::new(then));
        }
    }

    /// Runs `then` in the lanes where `condition` holds, and `otherwise` in the rest.
    pub fn either(
        &self,
        condition: Value<'_, bool>,
        then: impl FnOnce(),
        otherwise: impl FnOnce(),
    ) {
        self.branch(condition, Box::new(then), Box::new(otherwise));
    }

    fn branch(&self, condition: Value<'_, bool>, then: Body<'_>, otherwise: Body<'_>) {
        match condition.known() {
            Some(true) => then(),
            Some(false) => otherwise(),
            None if self.masks(condition) => {
                self.guarded(condition, false, then);
                self.guarded(!condition, false, otherwise);
            }
            None => {
                let [after, no, yes] = ["end", "else", "then"].map(|name| self.ir.label(name));
                self.ir.branch(condition.raw, yes, no);
                self.ir.resume(yes);
                then();
                self.ir.jump(after);
                self.ir.resume(no);
                otherwise();
                self.ir.jump(after);
                self.ir.resume(after);
            }
        }
    }

    /// Runs `body` in each lane for as long as its `condition` holds.
    pub fn repeat_while<'k>(
        &'k self,
        condition: impl FnOnce() -> Value<'k, bool>,
        body: impl FnOnce(),
    ) {
        self.tested_loop(Box::new(condition), Box::new(body));
    }

    fn tested_loop<'k>(
        &'k self,
        condition: Box<dyn FnOnce() -> Value<'k, bool> + '_>,
        body: Body<'_>,
    ) {
        // On a CPU vector, a lane that has left the loop stays masked off for the later iterations.
        let outer = self.mask.get();
        let looping =
            self.vector_lanes().map(|_| self.var(self.mask().unwrap_or(self.constant(true))));
        let [after, inside, head] = ["done", "body", "loop"].map(|name| self.ir.label(name));
        self.ir.jump(head);
        self.ir.resume(head);
        self.mask.set(looping.map(|looping| looping.get().raw));
        let condition = condition();
        let goes_on = looping.map_or(condition.raw, |looping| {
            looping.set(condition);
            self.mask.set(Some(looping.get().raw));
            self.any_active(looping.get().raw)
        });
        self.ir.branch(goes_on, inside, after);
        self.ir.resume(inside);
        body();
        self.ir.jump(head);
        self.ir.resume(after);
        self.mask.set(outer);
    }

    /// Runs `body` for `start`, `start + step`, and so on, up to but without `end`. A negative
    /// step counts down. The first value beyond the range must fit a `T` too.
    #[track_caller]
    pub fn repeat<'k, T: Int>(
        &'k self,
        start: impl Operand<'k, T>,
        end: impl Operand<'k, T>,
        step: impl Operand<'k, T>,
        body: impl FnOnce(Value<'k, T>),
    ) {
        self.counted_loop([start.value(self), end.value(self), step.value(self)], Box::new(body));
    }

    #[track_caller]
    fn counted_loop<'k, T: Int>(
        &'k self,
        [start, end, step]: [Value<'k, T>; 3],
        body: Box<dyn FnOnce(Value<'k, T>) + '_>,
    ) {
        assert!(step.eq(self.int(0)).known() != Some(true), "a loop cannot step by zero");
        let down = step.lt(self.int(0));
        let inside = |i: Value<'k, T>| match down.known() {
            Some(true) => i.gt(end),
            None if T::CLASS == Class::Signed => down.select(i.gt(end), i.lt(end)),
            _ => i.lt(end),
        };
        if inside(start).known() == Some(false) {
            return;
        }
        if start.known().is_some()
            && step.known().is_some()
            && inside(start + step).known() == Some(false)
        {
            return body(start);
        }
        let varying = start.varying || end.varying || step.varying;
        let counter = if varying { self.var(start) } else { Var::like(start) };
        let turn = || {
            let i = counter.get();
            body(i);
            counter.set(i + step);
        };
        if varying {
            return self.repeat_while(|| inside(counter.get()), turn);
        }
        // The test is at the end already, since LLVM is slow to move it there in a large kernel.
        let [after, head] = ["done", "body"].map(|name| self.ir.label(name));
        self.ir.branch(inside(start).raw, head, after);
        self.ir.resume(head);
        turn();
        self.ir.branch(inside(counter.get()).raw, head, after);
        self.ir.resume(after);
    }

    /// The lanes that are active, unless all are or the target has no masks.
    pub(crate) fn mask(&self) -> Option<Value<'_, bool>> {
        self.mask.get().map(|mask| Value::new(self, mask, true))
    }

    /// The mask for a write to a lane's own storage, which was declared under the mask `scope`. Under
    /// that same mask it needs none, since the inactive lanes have no such storage to keep.
    pub(super) fn mask_within(&self, scope: Option<Raw>) -> Option<Value<'_, bool>> {
        self.mask().filter(|mask| Some(mask.raw) != scope)
    }

    fn masks(&self, condition: Value<'_, bool>) -> bool {
        condition.varying && self.vector_lanes().is_some()
    }

    fn guarded(&self, condition: Value<'_, bool>, rare: bool, then: Body<'_>) {
        let outer = self.mask.get();
        let mut enter = condition.raw;
        if self.masks(condition) {
            // A select, because the condition of an inactive lane may be poison.
            let active = self.mask().map_or(condition, |outer| outer.select(condition, false));
            self.mask.set(Some(active.raw));
            enter = self.any_active(active.raw);
        }
        if rare {
            let args = [enter, self.ir.int(1, 0)];
            enter = self
                .ir
                .intrinsic("llvm.expect", &[enter.get_type()], &args)
                .expect("it has a result");
        }
        let [after, inside] = ["end", "then"].map(|name| self.ir.label(name));
        self.ir.branch(enter, inside, after);
        self.ir.resume(inside);
        then();
        self.ir.jump(after);
        self.ir.resume(after);
        self.mask.set(outer);
    }

    pub(crate) fn any_active(&self, mask: Raw) -> Raw {
        let lanes = self.block_lanes();
        let bits = self.ir.cast(Op::BitCast, mask, self.ir.int_type(lanes));
        self.ir.compare_ints(inkwell::IntPredicate::NE, bits, self.ir.int(lanes, 0))
    }
}
