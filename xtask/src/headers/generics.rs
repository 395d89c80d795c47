//! Prints the Fortran module's generic subroutines, which take plain arrays.
//!
//! A generic has a *specific* for each kind, and for one or several right-hand sides. A specific
//! only describes its arrays as views, and hands them to `run` in the template.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use heck::ToSnakeCase;
use lanesolve_ops::{Access, Extent, Op, Operand, Role, Scalar};

use super::api::{Item, Kind, Member};
use super::fortran::value_type;
use super::list;
use super::routines::{ROUTINES, Routine};

const CONTINUED: &str = " &\n      ";

/// The generic interfaces, and the procedures behind them. `operations` is the text of
/// `src/capi/operations.rs`.
pub(super) fn print(items: &[Item], operations: &str) -> Result<[String; 2]> {
    for op in Op::ALL.into_iter().filter(|op| op.general().is_none()) {
        let has_row = ROUTINES.iter().any(|routine| routine.ops.contains(&op));
        ensure!(has_row, "{op:?} has no row in xtask/src/headers/routines.rs");
    }
    let (mut interfaces, mut procedures) = (Vec::new(), Vec::new());
    let mut arrays = BTreeSet::from([Array::MASK]);
    for rows in ROUTINES.chunk_by(|one, next| one.name == next.name) {
        let specifics = Vec::from_iter(rows.iter().flat_map(Specific::all));
        for specific in &specifics {
            procedures.push(specific.subroutine(items, operations)?);
            arrays.extend(specific.arguments().map(|operand| specific.array(operand)));
        }
        let about: String = rows.iter().map(|row| format!("  ! {}\n", row.about)).collect();
        let names = specifics.iter().map(Specific::name).collect();
        interfaces.push(about + &generic(&format!("lanesolve_{}", rows[0].name), names));
    }
    interfaces.push(generic("view_of", arrays.iter().map(Array::function_name).collect()));
    procedures.extend(arrays.iter().map(Array::function));
    Ok([interfaces.join("\n\n"), procedures.join("\n\n")])
}

fn generic(name: &str, specifics: Vec<String>) -> String {
    let members = list("    module procedure ", &specifics, "", CONTINUED);
    let private = list("  private :: ", &specifics, "", " &\n    ");
    format!("  interface {name}\n{members}\n  end interface\n{private}")
}

struct Specific {
    routine: &'static Routine,
    op: Op,
    scalar: Scalar,
    /// Whether the right-hand sides are `b(n, batch)`, instead of `b(n, nrhs, batch)`.
    is_vector: bool,
}

impl Specific {
    fn all(routine: &'static Routine) -> impl Iterator<Item = Self> {
        let op = routine.ops[0];
        let has_columns = op.operand(Role::B).is_some_and(|b| b.extents[1] == Extent::Nrhs);
        let ranks = [false, true].into_iter().filter(move |&is_vector| has_columns || !is_vector);
        routine.scalars.iter().flat_map(move |&scalar| {
            ranks.clone().map(move |is_vector| Self { routine, op, scalar, is_vector })
        })
    }

    fn name(&self) -> String {
        let (op, element) = (self.op.name().to_snake_case(), self.scalar.name());
        format!("{op}_{element}{}", if self.is_vector { "_vector" } else { "" })
    }

    /// As in LAPACK, the result overwrites an input wherever it can.
    fn argument(&self, operand: &'static Operand) -> &'static Operand {
        let replaced = self.op.operands().iter().find(|it| it.access == Access::Replaceable);
        replaced.filter(|_| operand.role == Role::X).unwrap_or(operand)
    }

    fn arguments(&self) -> impl Iterator<Item = &'static Operand> {
        self.op.operands().iter().filter(|&operand| self.argument(operand) == operand)
    }

    fn array(&self, operand: &Operand) -> Array {
        let rank = match operand.extents {
            [Extent::Fixed(1), Extent::Fixed(1)] => 1,
            [Extent::Fixed(1), Extent::Nrhs] if self.is_vector => 1,
            [_, Extent::Fixed(1)] => 2,
            [_, Extent::Nrhs] if self.is_vector => 2,
            _ => 3,
        };
        Array { element: Element::of(operand.scalar(self.scalar)), rank }
    }

    fn subroutine(&self, items: &[Item], operations: &str) -> Result<String> {
        let mut dummies = vec![Dummy::new("type(c_ptr), intent(in)", "device")];
        let mut body = vec!["    type(lanesolve_options) :: options\n".to_owned()];
        for name in self.routine.leading {
            let r#type = value_type(&option(items, name)?.r#type);
            dummies.push(Dummy::new(&format!("{type}, intent(in)"), name));
            body.push(format!("    options%{name} = {name}"));
        }
        for operand in self.arguments() {
            // An inactive system keeps its values, so no output is `intent(out)`. None is
            // `contiguous` either, for which gfortran would copy even an array in device memory.
            let intent = if operand.access == Access::Read { "in" } else { "inout" };
            dummies.push(
                self.array(operand).dummy(&format!("intent({intent}), target"), operand.name),
            );
        }
        dummies.push(Array::MASK.dummy("intent(in), target, optional", "mask"));
        let mut passed = Vec::from(["mask", "stream", "stat", "errmsg"].map(String::from));
        if self.routine.ops.len() > 1 {
            dummies.push(Dummy::new("character, intent(in), optional", "trans"));
            passed.push("trans".into());
        }

        for (flag, _) in self.op.flags().iter_names() {
            let name = &option(items, &flag.to_lowercase())?.name;
            dummies.push(Dummy::new("logical, intent(in), optional", name));
            body.push(format!("    if (present({name})) options%{name} = merge(1, 0, {name})"));
        }
        for name in self.routine.numbers {
            let r#type = value_type(&option(items, name)?.r#type);
            dummies.push(Dummy::new(&format!("{type}, intent(in), optional"), name));
            body.push(format!("    if (present({name})) options%{name} = {name}"));
        }
        dummies.extend([
            Dummy::new("type(c_ptr), intent(in), optional", "stream"),
            Dummy::new("integer, intent(out), optional", "stat"),
            Dummy::new("character(len=*), intent(inout), optional", "errmsg"),
        ]);

        let codes =
            self.routine.ops.iter().map(|&op| code(operations, op)).collect::<Result<_>>()?;
        let view = |operand| format!("view_of({})", self.argument(operand).name);
        let views = self.op.operands().iter().map(view).collect();
        let actuals = [vec!["device".into()], array(codes), array(views), vec!["options".into()]];
        body.push(list("    call run(", &[actuals.concat(), passed].concat(), ")", CONTINUED));

        let names = Vec::from_iter(dummies.iter().map(|it| it.name.clone()));
        let head = list(&format!("  subroutine {}(", self.name()), &names, ")", CONTINUED);
        let declarations = dummies.chunk_by(|one, next| one.r#type == next.r#type).map(|alike| {
            let names = Vec::from_iter(alike.iter().map(|it| it.name.clone() + it.dimensions));
            list(&format!("    {} :: ", alike[0].r#type), &names, "", CONTINUED)
        });
        let lines = [vec![head], declarations.collect(), body, vec!["  end subroutine".into()]];
        Ok(lines.concat().join("\n"))
    }
}

/// The items of an array constructor, as part of a longer list.
fn array(mut items: Vec<String>) -> Vec<String> {
    items[0].insert(0, '[');
    items.last_mut().expect("there is a first").push(']');
    items
}

/// The name of an operation's constant in C, from its line of `by_code`.
fn code(operations: &str, op: Op) -> Result<String> {
    let arm = format!(" => Op::{op:?},");
    let constant = operations.lines().find_map(|line| line.trim().strip_suffix(&arm));
    Ok(format!("LANESOLVE_{}", constant.with_context(|| format!("by_code lacks {op:?}"))?))
}

fn option<'a>(items: &'a [Item], member: &str) -> Result<&'a Member> {
    let found = items.iter().find_map(|item| match &item.kind {
        Kind::Struct { name, fields } if name == "lanesolve_options" => {
            fields.iter().find(|field| field.name == member)
        }
        _ => None,
    });
    found.with_context(|| format!("lanesolve_options has no member {member}"))
}

/// A dummy argument.
struct Dummy {
    /// With its attributes.
    r#type: String,
    name: String,
    dimensions: &'static str,
}

impl Dummy {
    fn new(r#type: &str, name: &str) -> Self {
        Self { r#type: r#type.into(), name: name.into(), dimensions: "" }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Element {
    name: &'static str,
    fortran: &'static str,
    /// The type that a view gives it.
    stored_as: &'static str,
}

impl Element {
    /// No scalar means integers.
    fn of(scalar: Option<Scalar>) -> Self {
        let fortran = match scalar {
            Some(Scalar::F32) => "real(c_float)",
            Some(Scalar::F64) => "real(c_double)",
            Some(Scalar::C32) => "complex(c_float)",
            Some(Scalar::C64) => "complex(c_double)",
            None => "integer(c_int32_t)",
        };
        let name = scalar.map_or("i32", Scalar::name);
        Self { name, fortran, stored_as: name }
    }
}

/// The type and rank of an array whose last index is the system.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Array {
    element: Element,
    rank: usize,
}

impl Array {
    /// Compilers store a default logical in 32 bits, with 0 for false, so a mask needs no copy.
    const MASK: Self = Self {
        element: Element { name: "logical", fortran: "logical(BITS_32)", stored_as: "i32" },
        rank: 1,
    };

    fn dummy(&self, attributes: &str, name: &str) -> Dummy {
        let dimensions = ["(:)", "(:, :)", "(:, :, :)"][self.rank - 1];
        Dummy { dimensions, ..Dummy::new(&format!("{}, {attributes}", self.element.fortran), name) }
    }

    fn function_name(&self) -> String {
        format!("view_of_{}_{}", self.element.name, self.rank)
    }

    /// The function that describes such an array, or a section of one, where it lies.
    fn function(&self) -> String {
        let Dummy { r#type, dimensions, .. } = self.dummy("intent(in), target", "a");
        let constant = self.element.stored_as.to_uppercase();
        // The first element's address, or that of the next one along an axis.
        let address = |along| {
            let indices = (0..self.rank).map(|axis| if Some(axis) == along { "2" } else { "1" });
            format!("c_loc(a({}))", Vec::from_iter(indices).join(", "))
        };
        let mut lines = vec![
            format!("  type(lanesolve_view) function {}(a) result(view)", self.function_name()),
            format!("    {type} :: a{dimensions}\n"),
            format!("    view = packed(LANESOLVE_{constant}, shape(a, c_size_t))"),
            "    if (size(a, kind=c_size_t) == 0) return".into(),
            format!("    view%data = {}", address(None)),
        ];
        let axes = ["row", "column"][..self.rank - 1].iter().chain(&["system"]);
        lines.extend(axes.enumerate().map(|(axis, name)| {
            let stride = format!("stride(view, {}, storage_size(a))", address(Some(axis)));
            format!("    if (view%{name}s > 1) view%{name}_stride = {stride}")
        }));
        lines.join("\n") + "\n  end function"
    }
}
