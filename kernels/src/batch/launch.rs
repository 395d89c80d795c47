//! The arguments of a launch, as a kernel sees them.

use lanesolve_llvm::{Builder, Number, Ptr, Real, Value};
use lanesolve_ops::{Extent, Flags, Key, Limits, Op, Operand, Param, Role, Stride};

use super::view::{Offset, View};
use crate::matrix::Index;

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
                Param::M | Param::N | Param::Lower => {
                    numbers.push((param, k.param::<i32>(name).cast()))
                }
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
        View { parts: 1, data, shift, tile, system, row, column }
    }
}

/// What a launch of a batch kernel asks for. [`Param`] describes each field.
#[derive(Clone, Copy)]
pub(crate) struct Launch<'k, T> {
    ops: &'static [Op],
    /// The flags that the kernel honours.
    flags: Flags,
    op: Value<'k, u32>,
    options: Value<'k, u32>,
    pub(super) first: Offset<'k>,
    pub(super) end: Offset<'k>,
    pub(crate) m: Index<'k>,
    pub(crate) n: Index<'k>,
    pub(crate) lower: Index<'k>,
    /// Whether m < n.
    pub(crate) is_wide: Value<'k, bool>,
    pub(crate) nrhs: Offset<'k>,
    pub(crate) tolerance: Value<'k, f64>,
    pub(super) a: View<'k, T>,
    pub(super) b: View<'k, T>,
    pub(super) x: View<'k, T>,
    y: View<'k, T>,
    z: View<'k, T>,
    pub(super) pivots: View<'k, i32>,
    pub(super) statuses: Ptr<'k, i32>,
    pub(super) scratch: Ptr<'k, T>,
    pub(super) list: Ptr<'k, i32>,
}

impl<'k, T: Real> Launch<'k, T> {
    /// Declares the parameters of a kernel that does `ops`, for the sizes and flags of its `key`.
    /// If it `has_one_side`, nrhs is 1.
    pub(super) fn declare(
        k: &'k Builder,
        ops: &'static [Op],
        key: Key,
        has_one_side: bool,
    ) -> Self {
        let params = Params::declare::<T>(k, Param::of_batch_kernel());
        // The bounds tell LLVM which steps need no guard.
        let side = |param, bounds: [u32; 2]| match bounds.map(u32::cast_signed) {
            [least, most] if least == most => k.constant(least),
            [least, most] => params.number(param).cast::<i32>().max(least).min(most),
        };
        let n = side(Param::N, [key.min_n, key.max_n]);
        let is_square = matches!(ops[0].method().limits(), Limits::Square(_));
        let m = if is_square { n } else { side(Param::M, [key.min_m, key.max_m]) };
        Self {
            ops,
            flags: key.flags,
            op: params.number(Param::Op).cast(),
            options: params.number(Param::Options).cast(),
            first: params.number(Param::First),
            end: params.number(Param::End),
            m,
            n,
            lower: params.number(Param::Lower).cast(),
            is_wide: k.constant(!is_square && key.min_m < key.max_n) & m.lt(n),
            nrhs: if has_one_side { k.constant(1) } else { params.number(Param::Nrhs) },
            tolerance: params.tolerance(),
            a: params.view(Role::A),
            b: params.view(Role::B),
            x: params.view(Role::X),
            y: params.view(Role::Y),
            z: params.view(Role::Z),
            pivots: params.view(Role::Pivots),
            statuses: params.pointer(Param::Data(Role::Status)),
            scratch: params.pointer(Param::Scratch),
            list: params.pointer(Param::List),
        }
    }

    /// The view of a real or complex operand.
    pub(super) fn view(&self, role: Role) -> View<'k, T> {
        [self.a, self.b, self.x, self.y, self.z][role as usize]
    }

    /// The rows and columns of an operand.
    pub(super) fn size_of(&self, operand: Operand) -> [Offset<'k>; 2] {
        operand.extents.map(|extent| match extent {
            Extent::Fixed(count) => self.op.builder().constant(count as i64),
            Extent::M => self.m.cast(),
            Extent::N => self.n.cast(),
            Extent::Shorter => self.m.min(self.n).cast(),
            Extent::Filled => (self.m + self.lower).cast(),
            Extent::Nrhs => self.nrhs,
        })
    }

    /// The kernel's operands that pass `test`, each with whether the launch's operation has it. Of
    /// those that have the same role, shape and type, one stands for all.
    pub(super) fn distinct_operands(
        &self,
        test: impl Fn(&Operand) -> bool,
    ) -> Vec<(Operand, Value<'k, bool>)> {
        let facts = |it: &Operand| (it.role, it.extents, it.is_real, test(it));
        let mut found = Vec::new();
        for operand in self.ops.iter().flat_map(|op| op.operands()).filter(|it| test(it)) {
            let is_alike = |other: &Operand| facts(other) == facts(operand);
            if !found.iter().any(|(other, _)| is_alike(other)) {
                found.push((*operand, self.is_any(|op| op.operands().iter().any(is_alike))));
            }
        }
        found
    }

    /// Whether the launch's operation is `op`.
    pub(crate) fn is(&self, op: Op) -> Value<'k, bool> {
        self.is_any(|it| it == op)
    }

    /// Whether `test` holds for the launch's operation. The answer is known during generation if it
    /// is the same for all of the kernel's operations.
    pub(crate) fn is_any(&self, test: impl Fn(Op) -> bool) -> Value<'k, bool> {
        let (k, passing) =
            (self.op.builder(), Vec::from_iter(self.ops.iter().filter(|&&op| test(op))));
        if passing.is_empty() || passing.len() == self.ops.len() {
            return k.constant(!passing.is_empty());
        }
        let codes = passing.iter().fold(0u32, |codes, op| codes | 1 << op.code());
        (k.constant(codes) >> self.op & 1).ne(0)
    }

    /// Whether the call has `flag`. That is known to be false if the kernel does not honour it.
    pub(crate) fn has(&self, flag: Flags) -> Value<'k, bool> {
        if self.flags.contains(flag) {
            (self.options & flag.bits()).ne(0)
        } else {
            self.op.builder().constant(false)
        }
    }
}
