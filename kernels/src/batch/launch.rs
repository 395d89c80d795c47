//! The arguments of a launch, as a kernel sees them.

use lanesolve_llvm::{Builder, Number, Ptr, Real, Value};
use lanesolve_ops::{Flags, Op, Param, Role, Stride};

use super::spec::{Family, Spec};
use super::view::{Offset, View};
use crate::matrix::Index;
use crate::schedule::Schedule;

/// The parameters that a kernel has declared. Numbers are widened, and pointers are untyped.
pub(super) struct Params<'k> {
    numbers: Vec<(Param, Offset<'k>)>,
    pointers: Vec<(Param, Ptr<'k, u32>)>,
    tolerance: Option<Value<'k, f64>>,
}

impl<'k> Params<'k> {
    /// Declares `params` in their order, with `T` as the type of the call's numbers.
    pub(super) fn declare<T: Real>(
        k: &'k Builder,
        params: impl IntoIterator<Item = Param>,
    ) -> Self {
        let (mut numbers, mut pointers, mut tolerance) = (Vec::new(), Vec::new(), None);
        for param in params {
            let name = &param.name();
            match param {
                Param::Op | Param::Options | Param::Shift(_) => {
                    numbers.push((param, k.param::<u32>(name).cast()))
                }
                Param::Tolerance => tolerance = Some(k.param(name)),
                Param::M | Param::N => numbers.push((param, k.param::<i32>(name).cast())),
                Param::First | Param::End | Param::Nrhs | Param::Stride(..) => {
                    numbers.push((param, k.param(name)))
                }
                Param::Data(role) if role.is_integer() => {
                    pointers.push((param, k.pointer::<i32>(name).cast()))
                }
                Param::List => pointers.push((param, k.pointer::<i32>(name).cast())),
                Param::Data(_) | Param::Scratch => {
                    pointers.push((param, k.pointer::<T>(name).cast()))
                }
            }
        }
        Self { numbers, pointers, tolerance }
    }

    pub(super) fn number(&self, param: Param) -> Offset<'k> {
        self.numbers.iter().find(|it| it.0 == param).expect("it was declared").1
    }

    #[expect(dead_code)]
    pub(super) fn tolerance(&self) -> Value<'k, f64> {
        self.tolerance.expect("it was declared")
    }

    pub(super) fn pointer<T: Number>(&self, param: Param) -> Ptr<'k, T> {
        self.pointers.iter().find(|it| it.0 == param).expect("it was declared").1.cast()
    }

    pub(super) fn view<T: Number>(&self, role: Role) -> View<'k, T> {
        let [tile, system, row, column] =
            [Stride::Tile, Stride::System, Stride::Row, Stride::Column]
                .map(|stride| self.number(Param::Stride(role, stride)));
        let (data, shift) = (self.pointer(Param::Data(role)), self.number(Param::Shift(role)));
        View { data, shift, tile, system, row, column }
    }
}

/// What a launch of a batch kernel asks for. [`Param`] describes each field.
#[derive(Clone, Copy)]
pub(crate) struct Launch<'k, T> {
    family: Family,
    op: Value<'k, u32>,
    options: Value<'k, u32>,
    pub(super) first: Offset<'k>,
    pub(super) end: Offset<'k>,
    pub(super) n: Index<'k>,
    pub(super) nrhs: Offset<'k>,
    pub(super) a: View<'k, T>,
    pub(super) b: View<'k, T>,
    pub(super) x: View<'k, T>,
    pub(super) pivots: View<'k, i32>,
    pub(super) statuses: Ptr<'k, i32>,
    pub(super) scratch: Ptr<'k, T>,
    pub(super) list: Ptr<'k, i32>,
}

impl<'k, T: Real> Launch<'k, T> {
    pub(super) fn declare(k: &'k Builder, Spec { family, schedule, .. }: Spec) -> Self {
        let params = Params::declare::<T>(k, Param::of_batch_kernel());
        let (n, Schedule { least, capacity, .. }) =
            (params.number(Param::N).cast::<i32>(), schedule);
        Self {
            family,
            op: params.number(Param::Op).cast(),
            options: params.number(Param::Options).cast(),
            first: params.number(Param::First),
            end: params.number(Param::End),
            // The bounds tell LLVM which steps need no guard.
            n: if least == capacity { k.constant(least) } else { n.max(least).min(capacity) },
            nrhs: if family.has_one_column() { k.constant(1) } else { params.number(Param::Nrhs) },
            a: params.view(Role::A),
            b: params.view(Role::B),
            x: params.view(Role::X),
            pivots: params.view(Role::Pivots),
            statuses: params.pointer(Param::Data(Role::Status)),
            scratch: params.pointer(Param::Scratch),
            list: params.pointer(Param::List),
        }
    }

    /// Whether the launch's operation is `op`.
    pub(crate) fn is(&self, op: Op) -> Value<'k, bool> {
        self.is_any(|it| it == op)
    }

    /// Whether `test` holds for the launch's operation. The answer is known during generation if it
    /// is the same for all of the kernel's operations.
    pub(crate) fn is_any(&self, test: impl Fn(Op) -> bool) -> Value<'k, bool> {
        let (k, passing) =
            (self.op.builder(), Vec::from_iter(self.family.ops.iter().filter(|&&op| test(op))));
        if passing.is_empty() || passing.len() == self.family.ops.len() {
            return k.constant(!passing.is_empty());
        }
        let codes = passing.iter().fold(0u32, |codes, op| codes | 1 << op.code());
        (k.constant(codes) >> self.op & 1).ne(0)
    }

    /// Whether the call has `flag`. That is known to be false if the kernel does not honour it.
    pub(crate) fn has(&self, flag: Flags) -> Value<'k, bool> {
        if self.family.flags.contains(flag) {
            (self.options & flag.bits()).ne(0)
        } else {
            self.op.builder().constant(false)
        }
    }
}
