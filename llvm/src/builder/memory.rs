//! Typed pointers to global, shared and private memory.
//!
//! Where a lane is a thread, a pointer is one address. On a CPU vector it is a base address that
//! the lanes share, and an [`Addressing`] that gives each lane's offset and decides how `vector.rs`
//! lowers an access.

use std::cell::Cell;
use std::marker::PhantomData;

use inkwell::module::Linkage;
use inkwell::types::BasicType;
use lanesolve_abi::internals::{Arch, HOST_SHARED_ALIGN};

use super::scalar::{bytes, llvm_type};
use super::{Builder, Int, Number, Operand, Value};
use crate::ir::{Op, Raw};

/// The address of a `T` in each lane. Nothing checks that it is in range.
#[derive(Clone, Copy)]
pub struct Ptr<'k, T> {
    pub(crate) k: &'k Builder,
    pub(crate) base: Raw,
    pub(super) mode: Addressing<'k>,
    /// Each lane has its own copy. On a CPU vector an element is then a whole vector.
    pub(super) private: bool,
    /// The mask under which a private array was declared.
    pub(super) scope: Option<Raw>,
    pub(super) ty: PhantomData<T>,
}

/// Where each lane points, in elements from the base.
#[derive(Clone, Copy)]
pub(super) enum Addressing<'k> {
    /// All at the base.
    Uniform,
    /// Each lane is a thread with a base of its own.
    Threads,
    /// Lane l at l times this uniform stride.
    Strided(Value<'k, i64>),
    /// Each lane at its own signed index, times this uniform stride.
    Scattered(Raw, Value<'k, i64>),
}

/// A CPU vector's private arrays beyond this size live in the block's memory, not on the stack.
const STACK_ARRAY_BYTES: u32 = 16 << 10;
/// The private memory of a CPU thread: half of the stack that Rust gives one by default.
const HOST_PRIVATE_LIMIT: u32 = 1 << 20;
/// The memory of a CPU block, whose size has 32 bits in the kernel's descriptor.
const HOST_SHARED_LIMIT: u32 = 1 << 31;
const SHARED_SPACE: u16 = 3;

impl<'k, T: Number> Ptr<'k, T> {
    pub(crate) fn new(k: &'k Builder, base: Raw) -> Self {
        Self { k, base, mode: Addressing::Uniform, private: false, scope: None, ty: PhantomData }
    }

    /// The builder of the kernel that this pointer belongs to.
    pub fn builder(self) -> &'k Builder {
        self.k
    }

    /// The pointer `offset` elements further.
    pub fn at<I: Int>(self, offset: impl Operand<'k, I>) -> Self {
        let offset = offset.value(self.k).cast::<i64>();
        if offset.varying && self.k.vector_lanes().is_some() {
            let offsets = self.offsets().map_or(offset, |own| own + offset);
            return Self { mode: Addressing::Scattered(offsets.raw, self.k.constant(1)), ..self };
        }
        let base = self.k.ir.offset(self.k.type_of::<T>(self.private), self.base, offset.raw);
        Self { base, mode: if offset.varying { Addressing::Threads } else { self.mode }, ..self }
    }

    /// `self.at(lane * stride)`, in a form that lets a CPU use whole-vector accesses.
    pub fn per_lane(self, stride: impl Operand<'k, i64>) -> Self {
        let stride = stride.value(self.k);
        let is_regular =
            matches!(self.mode, Addressing::Uniform) && !stride.varying && !self.private;
        if is_regular && self.k.vector_lanes().is_some() {
            return Self { mode: Addressing::Strided(stride), ..self };
        }
        self.at(self.k.lane().cast::<i64>() * stride)
    }

    /// The same address, as one of another type.
    #[track_caller]
    pub fn cast<U: Number>(self) -> Ptr<'k, U> {
        let Self { k, base, mut mode, private, scope, .. } = self;
        if let Some(offsets) = self.offsets().filter(|_| T::BITS != U::BITS) {
            assert!(
                T::BITS > U::BITS,
                "a CPU vector's varying pointer cannot be cast to a wider type"
            );
            mode = Addressing::Scattered(offsets.raw, k.constant(2));
        }
        let interleaved = private && k.vector_lanes().is_some();
        assert!(!interleaved || T::BITS == U::BITS, "a CPU vector's private array keeps its width");
        Ptr { k, base, mode, private, scope, ty: PhantomData }
    }

    /// `other` if `condition` holds, and otherwise this pointer. All three must be uniform, and the
    /// two must point into the same kind of memory.
    #[must_use]
    #[track_caller]
    pub fn or(self, condition: Value<'k, bool>, other: Self) -> Self {
        let is_plain = |it: Self| {
            matches!(it.mode, Addressing::Uniform)
                && !it.private
                && it.base.get_type() == self.base.get_type()
        };
        assert!(
            !condition.varying && is_plain(self) && is_plain(other),
            "only uniform pointers of one kind can be chosen between"
        );
        Self { base: self.k.ir.select(condition.raw, other.base, self.base), ..self }
    }

    /// Reads the element.
    pub fn load(self) -> Value<'k, T> {
        if self.needs_vector_access() {
            return self.vector_load();
        }
        let varying = self.private || matches!(self.mode, Addressing::Threads);
        Value::new(
            self.k,
            self.k.ir.load(llvm_type::<T>(&self.k.ir), self.base, bytes::<T>()),
            varying,
        )
    }

    /// Writes the element, in the lanes that get here.
    pub fn store(self, value: impl Operand<'k, T>) {
        let value = value.value(self.k);
        if self.needs_vector_access() || value.raw.is_vector_value() {
            return self.vector_store(value);
        }
        self.k.ir.store(value.raw, self.base, bytes::<T>());
    }

    /// Writes each value through its pointer, and returns what was there. No two pointers of a lane
    /// may be equal.
    pub fn replace(pairs: &[(Self, Value<'k, T>)]) -> Vec<Value<'k, T>> {
        Self::replace_by_blends(pairs).unwrap_or_else(|| {
            let old = pairs.iter().map(|(pointer, _)| pointer.load()).collect();
            pairs.iter().for_each(|&(pointer, value)| pointer.store(value));
            old
        })
    }

    /// Asks a CPU to start fetching the first lane's element. Any address is safe.
    pub fn prefetch(self) {
        if let Arch::Cpu { .. } = self.k.target().arch {
            let [read, every_level, data] = [0, 3, 1].map(|flag| self.k.ir.int(32, flag));
            let args = [self.base, read, every_level, data];
            self.k.ir.intrinsic("llvm.prefetch", &[self.base.get_type()], &args);
        }
    }

    /// The pointer in the generic address space, where each lane is a thread.
    pub(crate) fn generic(self) -> Raw {
        let generic = self.k.ir.pointer_type(0);
        if self.base.get_type() == generic {
            return self.base;
        }
        self.k.ir.cast(Op::AddrSpaceCast, self.base, generic)
    }

    /// The generic address as a number, where each lane is a thread.
    pub(crate) fn address(self) -> Value<'k, u64> {
        Value::new(
            self.k,
            self.k.ir.cast(Op::PtrToInt, self.generic(), self.k.ir.int_type(64)),
            true,
        )
    }

    /// Whether the builder knows that each lane has its own copy.
    pub(crate) fn is_private(self) -> bool {
        self.private
    }

    /// The offsets of a CPU vector's lanes from the base, unless they are all zero.
    pub(super) fn offsets(self) -> Option<Value<'k, i64>> {
        match self.mode {
            Addressing::Uniform | Addressing::Threads => None,
            Addressing::Strided(stride) => Some(self.k.lane().cast::<i64>() * stride),
            Addressing::Scattered(indices, stride) => {
                let wide = self.k.ir.cast(Op::SExt, indices, self.k.type_of::<i64>(true));
                Some(Value::<i64>::new(self.k, wide, true) * stride)
            }
        }
    }

    fn needs_vector_access(self) -> bool {
        self.k.vector_lanes().is_some()
            && (self.private || !matches!(self.mode, Addressing::Uniform))
    }
}

impl Builder {
    /// An array of `len` elements in each lane, not initialised. If all its indices are known
    /// during generation, it lives in registers. If it is declared in a branch or a loop, its
    /// contents last until the end of that body.
    ///
    /// # Panics
    ///
    /// If the lane's arrays exceed the target's private memory.
    #[track_caller]
    pub fn private<T: Number>(&self, len: u32) -> Ptr<'_, T> {
        let element_bytes = bytes::<T>() * self.vector_lanes().unwrap_or(1);
        let size = u64::from(len) * u64::from(element_bytes);
        let base = if self.vector_lanes().is_some() && size > STACK_ARRAY_BYTES.into() {
            self.reserve_shared(size)
        } else {
            // Beyond an AMD chip's limit, LLVM would end the process.
            let limit = self.warp().map_or(HOST_PRIVATE_LIMIT, |warp| warp.private_limit());
            self.claim("private", &self.private_bytes, size, limit);
            let ty = self.type_of::<T>(true).array_type(len).into();
            let align = self.vector_lanes().map_or(element_bytes, |_| HOST_SHARED_ALIGN as u32);
            self.in_prologue(|| self.ir.alloca(ty, align))
        };
        Ptr { private: true, scope: self.mask.get(), ..Ptr::new(self, base) }
    }

    /// An array of `len` elements that the lanes of a block share, aligned to 16 bytes. It starts
    /// as zeros on a CPU team, and is not initialised elsewhere.
    ///
    /// # Panics
    ///
    /// If the block's arrays exceed the target's shared memory.
    #[track_caller]
    pub fn shared<T: Number>(&self, len: u32) -> Ptr<'_, T> {
        Ptr::new(self, self.reserve_shared(u64::from(len) * u64::from(bytes::<T>())))
    }

    #[track_caller]
    fn reserve_shared(&self, size: u64) -> Raw {
        let ir = &self.ir;
        let Some(warp) = self.warp() else {
            let padded = size.next_multiple_of(HOST_SHARED_ALIGN as u64);
            let start = self.claim("shared", &self.shared_bytes, padded, HOST_SHARED_LIMIT);
            let offset = ir.int(64, start.into());
            return self
                .in_prologue(|| ir.offset(ir.int_type(8), self.frame.host_shared(), offset));
        };
        self.claim("shared", &self.shared_bytes, size.next_multiple_of(16), warp.shared_limit());
        let ty = ir.context.i8_type().array_type(size as u32);
        let array = ir.module.add_global(ty, Some(SHARED_SPACE.into()), "shared");
        array.set_linkage(Linkage::Internal);
        array.set_initializer(&ty.get_undef());
        array.set_alignment(16);
        array.as_pointer_value().into()
    }

    /// Adds `size` to the bytes that are `used` of a kind of memory, and gives those used before.
    #[track_caller]
    fn claim(&self, kind: &str, used: &Cell<u32>, size: u64, limit: u32) -> u32 {
        let (total, target) = (u64::from(used.get()) + size, self.target().name);
        assert!(total <= limit.into(), "{total} bytes of {kind} memory; {target} has {limit}");
        used.replace(total as u32)
    }
}
