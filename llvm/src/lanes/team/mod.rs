//! The lane builtins of a CPU team: threads that run concurrently and synchronise through memory.
//!
//! The generated code needs only the C library, so that it also runs under OpenMP.

mod protocol;

use std::sync::atomic::Ordering as Order;

use inkwell::module::Linkage;
use protocol::Word;

use crate::ir::{Op, Ordering, Raw};
use crate::{Builder, Number, Ptr, Value};

/// How many times a waiting thread polls before it starts to yield.
const SPINS: u32 = 1024;
const WARN_AFTER_NS: i64 = 1_000_000_000;
const WARNING: &str = "lanesolve: a thread has waited a second for its team; the threads of a \
                       team must run concurrently\n";

/// A barrier's state: two consecutive elements of a workspace, whatever their type.
#[derive(Clone, Copy)]
pub(super) struct State<'k> {
    k: &'k Builder,
    words: [Raw; 2],
    bits: u32,
}

impl<'k> State<'k> {
    pub(super) fn at<T: Number>(workspace: Ptr<'k, T>) -> Self {
        Self { k: workspace.k, words: [workspace.base, workspace.at(1).base], bits: T::BITS }
    }

    /// Whether the state could be that of a barrier at which this member has yet to arrive.
    pub(super) fn is_valid(self, members: Value<'k, i32>) -> Value<'k, bool> {
        use protocol::Thread;
        let [counter, flag] =
            [Word::Counter, Word::Flag].map(|word| self.load(word, Order::Relaxed));
        counter.lt(members.cast()) & flag.le(1)
    }

    pub(super) fn sync(self, members: Value<'k, i32>) {
        protocol::barrier(&self, members.cast());
    }

    fn narrow(self, value: Value<'k, u64>) -> Raw {
        if self.bits == 32 { value.cast::<u32>().raw } else { value.raw }
    }

    fn widen(self, raw: Raw) -> Value<'k, u64> {
        let op = if self.bits == 32 { Op::ZExt } else { Op::BitCast };
        Value::new(self.k, self.k.ir.cast(op, raw, self.k.ir.int_type(64)), true)
    }
}

pub(super) fn sync_block(k: &Builder) {
    let state = *k.team_barrier.get_or_init(|| k.shared::<u32>(2).base);
    State::at(Ptr::<u32>::new(k, state)).sync(k.int(k.block_lanes().into()));
}

impl<'k> protocol::Thread for State<'k> {
    type Value = Value<'k, u64>;

    fn load(&self, word: Word, order: Order) -> Self::Value {
        self.widen(self.k.ir.atomic_load(self.bits, self.words[word as usize], llvm(order), ""))
    }

    fn store(&self, word: Word, value: Self::Value, order: Order) {
        self.k.ir.atomic_store(self.narrow(value), self.words[word as usize], llvm(order));
    }

    fn increment(&self, word: Word, order: Order) -> Self::Value {
        let one = self.k.ir.int(self.bits, 1);
        self.widen(self.k.ir.atomic_add(self.words[word as usize], one, llvm(order), "")) + 1
    }

    fn zero(&self) -> Self::Value {
        self.k.constant(0)
    }

    fn flipped(&self, flag: Self::Value) -> Self::Value {
        flag ^ 1
    }

    fn if_equal(
        &self,
        a: Self::Value,
        b: Self::Value,
        then: impl FnOnce(),
        otherwise: impl FnOnce(),
    ) {
        self.k.either(a.eq(b), then, otherwise);
    }

    fn wait_while(&self, word: Word, value: Self::Value, order: Order) {
        wait_while(self.k, || self.load(word, order).eq(value));
    }
}

/// Spins, and then yields. The thread may be a lane of a team, or run a whole vector.
pub(super) fn wait_while<'k>(k: &'k Builder, waiting: impl Fn() -> Value<'k, bool>) {
    let spins = k.var(0u32);
    k.repeat_while(|| waiting() & spins.get().lt(SPINS), || spins.set(spins.get() + 1));
    k.when_rare(spins.get().eq(SPINS), || {
        let since = now(k);
        k.repeat_while(waiting, || {
            k.when(k.has_fault(), || k.stop());
            k.when_rare((now(k) - since).gt(WARN_AFTER_NS), || warn_once(k));
            k.builtin::<i32>("sched_yield", &[]);
        });
    });
}

/// The time in nanoseconds.
fn now(k: &Builder) -> Value<'_, i64> {
    const TIME_UTC: i32 = 1;
    // One for the thread, where a private array would be one for each lane.
    let timespec = Ptr::<i64>::new(k, k.in_prologue(|| k.ir.alloca(k.ir.int_type(128), 8)));
    k.builtin::<i32>("timespec_get", &[timespec.base, k.constant(TIME_UTC).raw]);
    timespec.load() * 1_000_000_000 + timespec.at(1).load()
}

fn warn_once(k: &Builder) {
    // Weak, so that all the objects of a program share one count.
    let earlier = k.increment_global("lanesolve_team_warnings", Linkage::WeakAny);
    k.when(earlier.eq(0), || k.write_to_stderr(WARNING));
}

fn llvm(order: Order) -> Ordering {
    match order {
        Order::Relaxed => Ordering::LLVMAtomicOrderingMonotonic,
        Order::Acquire => Ordering::LLVMAtomicOrderingAcquire,
        Order::Release => Ordering::LLVMAtomicOrderingRelease,
        Order::AcqRel => Ordering::LLVMAtomicOrderingAcquireRelease,
        _ => Ordering::LLVMAtomicOrderingSequentiallyConsistent,
    }
}
