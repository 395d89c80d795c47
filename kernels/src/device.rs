//! The device library: [`Lu`] as C functions, for kernels in CUDA, HIP and OpenMP.
//!
//! ```text
//! lanesolve_{thread,group}_{factor,substitute,solve}_{f32,f64}      for any n
//! lanesolve_{thread,group}_{factor,substitute,solve}_{f32,f64}_N    for n = N
//! ```
//!
//! A function for one order has a body of its own where registers can hold the rows. Otherwise it
//! calls the one for any order, which the caller's compiler inlines with n as a constant.

use lanesolve_llvm::internals::GroupHandle;
use lanesolve_llvm::{Argument, Builder, Export, LaneGroup, Ptr, Real, Refusal, Value};

use crate::lu::Lu;
use crate::matrix::{Index, Matrix, Vector};
use crate::schedule::{MAX_N, Schedule};
use crate::sizes::Sizes;

/// Up to this order, one thread holds its system in registers. The default sizes end here.
const THREAD_REGISTERS: u32 = 8;
/// Up to this order, a group of n lanes within a warp holds a row in each lane's registers.
const GROUP_REGISTERS: u32 = 32;
/// The status for an order that is out of range.
const BAD_ORDER: i32 = -2;
/// A group's workspace is `FIXED + PER_LANE * lanes` doubles for its barrier and collectives, and
/// then the solver's scratch.
const FIXED: u32 = 4;
const PER_LANE: u32 = 3;

const HEADER: &str = include_str!("device.h.in");

/// The functions of `lanesolve_device.h`.
#[derive(Clone, Debug)]
pub struct DeviceLibrary {
    orders: Vec<u32>,
}

impl DeviceLibrary {
    /// The library for any order, with functions of their own for `sizes`: by default, 1 to 8.
    pub fn new(sizes: &Sizes) -> Self {
        let is_default = |n| sizes.has_defaults && n <= THREAD_REGISTERS;
        Self {
            orders: (1..=MAX_N).filter(|&n| is_default(n) || sizes.listed.contains(&n)).collect(),
        }
    }

    /// The definitions, which serve every target.
    pub fn exports(&self) -> Vec<Export> {
        let mut exports = vec![
            Export::new("lanesolve_join", |k| join(k, false)),
            Export::new("lanesolve_join_with", |k| join(k, true)),
            Export::new("lanesolve_sync", |k| group_param(k).with(|group| group.sync())),
        ];
        for order in [None].into_iter().chain(self.orders.iter().copied().map(Some)) {
            for by in [By::Thread, By::Group] {
                for operation in [Operation::Factor, Operation::Substitute, Operation::Solve] {
                    let routine = Routine { by, operation, order };
                    exports.extend([routine.export::<f64>(), routine.export::<f32>()]);
                }
            }
        }
        exports
    }

    /// The text of `lanesolve_device.h`.
    pub fn header(&self) -> String {
        let orders: Vec<_> = self.orders.iter().map(|n| format!("LANESOLVE_ORDER_({n})")).collect();
        let fills = [
            ("PRE_VOLTA", Refusal::PRE_VOLTA.to_string()),
            ("SPIRV", Refusal::SPIRV.to_string()),
            ("GENERIC", Refusal::GENERIC.to_string()),
            ("GCC_OFFLOAD", Refusal::GCC_OFFLOAD.to_string()),
            ("NVCXX", Refusal::NVCXX.to_string()),
            ("PER_ROW", Lu::<f64>::SCRATCH_PER_ROW.to_string()),
            ("FIXED", FIXED.to_string()),
            ("PER_LANE", PER_LANE.to_string()),
            ("WORDS", GroupHandle::WORDS.to_string()),
            ("ORDERS", orders.join("\n")),
        ];
        fills
            .iter()
            .fold(HEADER.to_owned(), |text, (name, fill)| text.replace(&format!("@{name}@"), fill))
    }
}

fn group_param(k: &Builder) -> GroupHandle<'_> {
    GroupHandle::at(k.pointer("group"))
}

fn join(k: &Builder, has_barrier: bool) {
    let (handle, workspace) = (group_param(k), k.pointer("workspace"));
    let (rank, lanes) = (k.param("rank"), k.param("lanes"));
    handle.join(workspace, rank, lanes, has_barrier.then(|| k.callback("barrier")));
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum By {
    Thread,
    Group,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Operation {
    Factor,
    Substitute,
    Solve,
}

/// One function of the library, for either real type.
#[derive(Clone, Copy)]
struct Routine {
    by: By,
    operation: Operation,
    order: Option<u32>,
}

impl Routine {
    fn name<T>(self) -> String {
        let Self { by, operation, order } = self;
        let order = order.map_or(String::new(), |n| format!("_{n}"));
        format!("lanesolve_{by:?}_{operation:?}_f{}{order}", 8 * size_of::<T>()).to_lowercase()
    }

    fn export<T: Real>(self) -> Export {
        Export::returning(self.name::<T>(), move |k| {
            let handle = (self.by == By::Group).then(|| group_param(k));
            match self.order {
                Some(n) => self.one_order::<T>(k, handle, n),
                None => self.any_order::<T>(k, handle),
            }
        })
    }

    fn any_order<'k, T: Real>(self, k: &'k Builder, handle: Option<GroupHandle<'k>>) -> Index<'k> {
        let (n, system) = (k.param::<i32>("n"), System::<T>::params(k, self.operation));
        let status = k.var(BAD_ORDER);
        let run = |group, rows_per_lane, scratch| {
            let schedule = Schedule::in_memory(MAX_N, rows_per_lane);
            status.set(system.run(&Lu::shared(group, schedule, n, system.a, scratch)));
        };
        k.when(n.ge(1) & n.le(MAX_N.cast_signed()), || match handle {
            Some(handle) => handle.with(|group| run(group, 1, group_scratch(handle))),
            None => run(LaneGroup::solo(k), MAX_N, k.pointer("scratch")),
        });
        status.get()
    }

    fn one_order<'k, T: Real>(
        self,
        k: &'k Builder,
        handle: Option<GroupHandle<'k>>,
        n: u32,
    ) -> Index<'k> {
        let (order, system) = (k.constant(n.cast_signed()), System::<T>::params(k, self.operation));
        let forward = |before: &[Argument<'k>], after: &[Argument<'k>]| {
            let args = [before, &[order.into()], &system.params, after].concat();
            k.call(&Self { order: None, ..self }.name::<T>(), &args)
        };
        let Some(handle) = handle else {
            if n > THREAD_REGISTERS {
                return forward(&[], &[k.private::<T>(Lu::<T>::scratch_len(n)).into()]);
            }
            return system.run_on_copy(&Lu::alone(k, Schedule::in_registers(n, n), order), n);
        };
        // Substitution reads each entry once, so registers gain it nothing.
        if !(2..=GROUP_REGISTERS).contains(&n) || self.operation == Operation::Substitute {
            return forward(&[handle.into()], &[]);
        }
        let (status, schedule) = (k.var(0), Schedule::in_registers(n, 1));
        let held = |group| {
            status.set(system.run(&Lu::shared(
                group,
                schedule,
                order,
                system.a,
                group_scratch(handle),
            )));
        };
        handle.if_in_warp(n.cast_signed(), held, || status.set(forward(&[handle.into()], &[])));
        status.get()
    }
}

fn group_scratch<T: Real>(handle: GroupHandle<'_>) -> Ptr<'_, T> {
    handle.workspace().at(handle.lanes() * PER_LANE.cast_signed()).at(FIXED).cast()
}

/// The caller's system, with the vectors that the operation takes.
struct System<'k, T> {
    operation: Operation,
    a: Matrix<'k, T>,
    pivots: Option<Vector<'k, i32>>,
    b: Option<Vector<'k, T>>,
    params: Vec<Argument<'k>>,
}

impl<'k, T: Real> System<'k, T> {
    fn params(k: &'k Builder, operation: Operation) -> Self {
        let (a, row, column) = (k.pointer("a"), k.param("row_stride"), k.param("column_stride"));
        let mut params = vec![a.into(), row.into(), column.into()];
        let pivots = (operation != Operation::Solve).then(|| {
            let pivots = k.pointer("pivots");
            params.push(pivots.into());
            Vector::new(pivots, 1)
        });
        let b = (operation != Operation::Factor).then(|| {
            let (b, stride) = (k.pointer("b"), k.param::<i32>("b_stride"));
            params.extend([Argument::from(b), stride.into()]);
            Vector::new(b, stride)
        });
        Self { operation, a: Matrix::new(a, row, column), pivots, b, params }
    }

    /// Works on the matrix of `lu`, and gives the status.
    fn run(&self, lu: &Lu<'k, T>) -> Value<'k, i32> {
        let (factors, b) = match (self.pivots, self.b) {
            (Some(pivots), Some(b)) => (lu.adopt(pivots), b),
            (None, Some(b)) => (lu.factor(), b),
            (pivots, None) => {
                let factors = lu.factor();
                pivots.into_iter().for_each(|pivots| factors.store_swaps(pivots));
                return factors.status();
            }
        };
        let status = factors.substitute(b);
        let k = status.builder();
        k.when_rare(status.ne(0), || lu.each_row(|i| b.set(i, k.real(f64::NAN))));
        lu.group().sync();
        status
    }

    /// [`run`](Self::run), for an `lu` that has a matrix of its own.
    fn run_on_copy(&self, lu: &Lu<'k, T>, n: u32) -> Value<'k, i32> {
        let copy = |from: Matrix<'k, T>, to: Matrix<'k, T>| {
            lu.each_row(|i| (0..n.cast_signed()).for_each(|j| to.set(i, j, from.get(i, j))));
        };
        copy(self.a, lu.matrix());
        let status = self.run(lu);
        if self.operation == Operation::Factor {
            copy(lu.matrix(), self.a);
        }
        status
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_workspace_holds_what_a_group_needs() {
        for lanes in 1..=1024 {
            assert!(LaneGroup::workspace_len::<f64>(lanes) <= FIXED + PER_LANE * lanes, "{lanes}");
        }
    }

    #[test]
    fn the_header_has_every_refusal_and_the_listed_orders() {
        let header = DeviceLibrary::new(&"3,40".parse().unwrap()).header();
        for refusal in Refusal::ALL {
            assert!(header.contains(&format!("#error \"lanesolve: {refusal}\"")), "{refusal}");
        }
        assert!(header.contains("\nLANESOLVE_ORDER_(3)\nLANESOLVE_ORDER_(40)\n\n"));
        assert!(!header.contains('@'));
    }
}
