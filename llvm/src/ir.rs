//! A thin, untyped layer over inkwell. It checks nothing: the typed builder above it guarantees
//! that operands have the right types.

use std::ffi::c_char;

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::context::Context;
use inkwell::intrinsics::Intrinsic;
use inkwell::llvm_sys::{LLVMAtomicOrdering, LLVMAtomicRMWBinOp, core as llvm};
use inkwell::module::Module;
use inkwell::types::{BasicType, BasicTypeEnum, FunctionType, VectorType};
use inkwell::values::{
    AsValueRef, BasicValue, BasicValueEnum, FunctionValue, InstructionOpcode, InstructionValue,
};
use inkwell::{AddressSpace, FloatPredicate, IntPredicate};

pub(crate) type Raw = BasicValueEnum<'static>;
pub(crate) type Type = BasicTypeEnum<'static>;
pub(crate) type Label = inkwell::basic_block::BasicBlock<'static>;
pub(crate) type Function = FunctionValue<'static>;
pub(crate) type Op = InstructionOpcode;
pub(crate) type Ordering = LLVMAtomicOrdering;

const POSITIONED: &str = "the builder is in a block and the operands agree";
const UNNAMED: *const c_char = c"".as_ptr();

/// A module under construction.
///
/// The handles that it gives out say `'static` but live only as long as it does. They never leave
/// this crate, whose public wrappers all borrow the builder that owns the `Ir`.
pub(crate) struct Ir {
    // Fields drop in this order, the context last.
    builder: inkwell::builder::Builder<'static>,
    pub(crate) module: Module<'static>,
    pub(crate) context: &'static Context,
    _owner: std::rc::Rc<Context>,
}

impl Ir {
    pub(crate) fn new(name: &str) -> Self {
        let owner = std::rc::Rc::new(Context::create());
        // SAFETY: the context stays at this address until `_owner` drops, after all that uses it.
        let context: &'static Context = unsafe { &*std::rc::Rc::as_ptr(&owner) };
        let (builder, module) = (context.create_builder(), context.create_module(name));
        Self { builder, module, context, _owner: owner }
    }

    // Types and constants.

    pub(crate) fn int_type(&self, bits: u32) -> Type {
        let bits = bits.try_into().expect("an integer has bits");
        self.context.custom_width_int_type(bits).expect("LLVM has this width").into()
    }

    pub(crate) fn pointer_type(&self, space: u16) -> Type {
        self.context.ptr_type(AddressSpace::from(space)).into()
    }

    pub(crate) fn vector_type(&self, element: Type, lanes: u32) -> Type {
        match element {
            Type::IntType(int) => int.vec_type(lanes).into(),
            Type::FloatType(float) => float.vec_type(lanes).into(),
            _ => element.into_pointer_type().vec_type(lanes).into(),
        }
    }

    pub(crate) fn function_type(
        &self,
        result: Option<Type>,
        params: &[Type],
    ) -> FunctionType<'static> {
        let params: Vec<_> = params.iter().map(|&ty| ty.into()).collect();
        match result {
            Some(result) => result.fn_type(&params, false),
            None => self.context.void_type().fn_type(&params, false),
        }
    }

    pub(crate) fn int(&self, bits: u32, value: u64) -> Raw {
        self.int_type(bits).into_int_type().const_int(value, false).into()
    }

    pub(crate) fn ints(&self, bits: u32, values: impl Iterator<Item = u32>) -> Raw {
        let values: Vec<_> = values.map(|value| self.int(bits, value.into())).collect();
        VectorType::const_vector(&values).into()
    }

    /// A NUL-terminated string in the given address space.
    pub(crate) fn string(&self, text: &str, space: u16) -> Raw {
        let bytes = self.context.const_string(text.as_bytes(), true);
        let global = self.module.add_global(bytes.get_type(), Some(space.into()), "message");
        global.set_initializer(&bytes);
        global.set_constant(true);
        global.set_linkage(inkwell::module::Linkage::Private);
        global.as_pointer_value().into()
    }

    // Arithmetic.

    pub(crate) fn binary(&self, op: Op, a: Raw, b: Raw) -> Raw {
        self.builder.build_binop(op, a, b, "").expect(POSITIONED)
    }

    /// Promises LLVM that a signed operation does not overflow.
    pub(crate) fn no_signed_wrap(&self, result: Raw) {
        if result.as_instruction_value().is_some() {
            // SAFETY: an unfolded add, sub or mul is an overflowing binary operator.
            unsafe { llvm::LLVMSetNSW(result.as_value_ref(), 1) }
        }
    }

    pub(crate) fn negate_real(&self, a: Raw) -> Raw {
        // SAFETY: the builder and the operand, a float or a vector of floats, are alive.
        unsafe {
            Raw::new(llvm::LLVMBuildFNeg(self.builder.as_mut_ptr(), a.as_value_ref(), UNNAMED))
        }
    }

    pub(crate) fn cast(&self, op: Op, a: Raw, to: Type) -> Raw {
        self.builder.build_cast(op, a, to, "").expect(POSITIONED)
    }

    pub(crate) fn compare_ints(&self, predicate: IntPredicate, a: Raw, b: Raw) -> Raw {
        let (builder, a, b) = (self.builder.as_mut_ptr(), a.as_value_ref(), b.as_value_ref());
        // SAFETY: both operands are alive and have one integer type, scalar or vector.
        unsafe { Raw::new(llvm::LLVMBuildICmp(builder, predicate.into(), a, b, UNNAMED)) }
    }

    pub(crate) fn compare_reals(&self, predicate: FloatPredicate, a: Raw, b: Raw) -> Raw {
        let (builder, a, b) = (self.builder.as_mut_ptr(), a.as_value_ref(), b.as_value_ref());
        // SAFETY: both operands are alive and have one float type, scalar or vector.
        unsafe { Raw::new(llvm::LLVMBuildFCmp(builder, predicate.into(), a, b, UNNAMED)) }
    }

    pub(crate) fn select(&self, condition: Raw, a: Raw, b: Raw) -> Raw {
        match condition {
            Raw::VectorValue(mask) => self.builder.build_select(mask, a, b, ""),
            _ => self.builder.build_select(condition.into_int_value(), a, b, ""),
        }
        .expect(POSITIONED)
    }

    // Vectors.

    pub(crate) fn splat(&self, scalar: Raw, lanes: u32) -> Raw {
        let single = self.vector_type(scalar.get_type(), 1).into_vector_type().get_poison();
        let first = self.builder.build_insert_element(single, scalar, self.index(0), "");
        let first = first.expect(POSITIONED).into();
        self.shuffle(first, first, (0..lanes).map(|_| 0))
    }

    pub(crate) fn extract(&self, vector: Raw, lane: u32) -> Raw {
        let vector = vector.into_vector_value();
        self.builder.build_extract_element(vector, self.index(lane), "").expect(POSITIONED)
    }

    /// Picks elements of `a` followed by `b`.
    pub(crate) fn shuffle(&self, a: Raw, b: Raw, picks: impl Iterator<Item = u32>) -> Raw {
        let [a, b, picks] = [a, b, self.ints(32, picks)].map(Raw::into_vector_value);
        self.builder.build_shuffle_vector(a, b, picks, "").expect(POSITIONED).into()
    }

    fn index(&self, lane: u32) -> inkwell::values::IntValue<'static> {
        self.int(32, lane.into()).into_int_value()
    }

    // Memory.

    pub(crate) fn alloca(&self, ty: Type, align: u32) -> Raw {
        let slot = self.builder.build_alloca(ty, "").expect(POSITIONED);
        aligned(slot.into(), align)
    }

    /// The address `index` elements after `base`, or a vector of them for a vector of indices.
    pub(crate) fn offset(&self, element: Type, base: Raw, index: Raw) -> Raw {
        use inkwell::types::AsTypeRef;
        let (builder, element) = (self.builder.as_mut_ptr(), element.as_type_ref());
        let (base, mut index) = (base.as_value_ref(), index.as_value_ref());
        // SAFETY: `base` is a pointer and `index` one integer, or one vector of integers.
        unsafe { Raw::new(llvm::LLVMBuildGEP2(builder, element, base, &mut index, 1, UNNAMED)) }
    }

    pub(crate) fn load(&self, ty: Type, address: Raw, align: u32) -> Raw {
        let value = self.builder.build_load(ty, address.into_pointer_value(), "");
        aligned(value.expect(POSITIONED), align)
    }

    pub(crate) fn store(&self, value: Raw, address: Raw, align: u32) {
        let store = self.builder.build_store(address.into_pointer_value(), value);
        store.expect(POSITIONED).set_alignment(align).expect("a store has an alignment");
    }

    pub(crate) fn atomic_load(&self, bits: u32, at: Raw, order: Ordering, scope: &str) -> Raw {
        let value = self.load(self.int_type(bits), at, bits / 8);
        self.make_last_atomic(order, scope);
        value
    }

    /// Stores an integer, for the whole system to see.
    pub(crate) fn atomic_store(&self, value: Raw, at: Raw, order: Ordering) {
        self.store(value, at, value.get_type().into_int_type().get_bit_width() / 8);
        self.make_last_atomic(order, "");
    }

    /// Returns the value before the addition.
    pub(crate) fn atomic_add(&self, address: Raw, value: Raw, order: Ordering, scope: &str) -> Raw {
        let (builder, add) = (self.builder.as_mut_ptr(), LLVMAtomicRMWBinOp::LLVMAtomicRMWBinOpAdd);
        let (address, value, scope) =
            (address.as_value_ref(), value.as_value_ref(), self.scope(scope));
        // SAFETY: the operands are a live pointer and a live integer.
        unsafe {
            Raw::new(llvm::LLVMBuildAtomicRMWSyncScope(builder, add, address, value, order, scope))
        }
    }

    pub(crate) fn fence(&self, order: Ordering, scope: &str) {
        let builder = self.builder.as_mut_ptr();
        // SAFETY: the builder is alive and in a block.
        unsafe { llvm::LLVMBuildFenceSyncScope(builder, order, self.scope(scope), UNNAMED) };
    }

    fn make_last_atomic(&self, order: Ordering, scope: &str) {
        let access =
            self.here().get_last_instruction().expect("an access was built").as_value_ref();
        // SAFETY: the instruction is a load or a store, which is atomic once it has an ordering.
        unsafe {
            llvm::LLVMSetOrdering(access, order);
            llvm::LLVMSetAtomicSyncScopeID(access, self.scope(scope));
        }
    }

    /// The id of a synchronisation scope. The empty name is the whole system.
    fn scope(&self, name: &str) -> u32 {
        // SAFETY: LLVM copies `name.len()` bytes.
        unsafe { llvm::LLVMGetSyncScopeID(self.context.raw(), name.as_ptr().cast(), name.len()) }
    }

    // Calls.

    /// Calls a function of another module by its exact name, or an intrinsic of one signature.
    pub(crate) fn call(&self, name: &str, result: Option<Type>, args: &[Raw]) -> Option<Raw> {
        let function = self.module.get_function(name).unwrap_or_else(|| {
            let params: Vec<_> = args.iter().map(Raw::get_type).collect();
            self.module.add_function(name, self.function_type(result, &params), None)
        });
        self.call_function(function, args)
    }

    /// Calls an intrinsic, at the types on which it is overloaded.
    pub(crate) fn intrinsic(&self, name: &str, types: &[Type], args: &[Raw]) -> Option<Raw> {
        let function =
            Intrinsic::find(name).and_then(|found| found.get_declaration(&self.module, types));
        self.call_function(function.unwrap_or_else(|| panic!("LLVM has no {name}")), args)
    }

    /// Calls a `void (*)(void *)` that may hold a barrier, so that LLVM must not move the call.
    pub(crate) fn call_back(&self, function: Raw, context: Raw) {
        let (ty, function) =
            (self.function_type(None, &[context.get_type()]), function.into_pointer_value());
        let call = self.builder.build_indirect_call(ty, function, &[context.into()], "");
        call.expect(POSITIONED)
            .add_attribute(AttributeLoc::Function, self.attribute("convergent", 0));
    }

    /// Instructions without operands, which LLVM neither drops nor moves past an access. Their side
    /// effect ensures that. A `memory` clobber would add only a slow search of AMD's register
    /// names.
    pub(crate) fn assembly(&self, text: &str) {
        let (ty, text, clobbers) = (self.function_type(None, &[]), text.to_owned(), String::new());
        let code = self.context.create_inline_asm(ty, text, clobbers, true, false, None, false);
        self.builder.build_indirect_call(ty, code, &[], "").expect(POSITIONED);
    }

    /// `value` in a register, through empty assembly that hides from LLVM where it came from.
    pub(crate) fn opaque(&self, value: Raw) -> Raw {
        self.through_assembly(value, "r", false)
    }

    /// [`opaque`](Self::opaque), with a side effect, so that LLVM cannot hoist its users above this
    /// point. `register` is the constraint that names its class of registers.
    pub(crate) fn opaque_here(&self, value: Raw, register: &str) -> Raw {
        self.through_assembly(value, register, true)
    }

    fn through_assembly(&self, value: Raw, register: &str, has_effect: bool) -> Raw {
        self.apply_assembly(("", &format!("={register},0")), value, value.get_type(), has_effect)
    }

    /// Passes `value` to assembly that has this text and these constraints, and returns its `result`.
    pub(crate) fn apply_assembly(
        &self,
        (text, operands): (&str, &str),
        value: Raw,
        result: Type,
        has_effect: bool,
    ) -> Raw {
        let ty = self.function_type(Some(result), &[value.get_type()]);
        let (text, operands) = (text.to_owned(), operands.to_owned());
        let code =
            self.context.create_inline_asm(ty, text, operands, has_effect, false, None, false);
        let call =
            self.builder.build_indirect_call(ty, code, &[value.into()], "").expect(POSITIONED);
        // LLVM's encodings of `memory(inaccessiblemem: readwrite)` and `memory(none)`.
        let memory = if has_effect { 0b1100 } else { 0 };
        for (name, value) in [("memory", memory), ("nounwind", 0), ("willreturn", 0)] {
            call.add_attribute(AttributeLoc::Function, self.attribute(name, value));
        }
        call.try_as_basic_value().basic().expect("it has a result")
    }

    fn call_function(&self, function: Function, args: &[Raw]) -> Option<Raw> {
        let args: Vec<_> = args.iter().map(|&arg| arg.into()).collect();
        self.builder.build_call(function, &args, "").expect(POSITIONED).try_as_basic_value().basic()
    }

    fn attribute(&self, name: &str, value: u64) -> Attribute {
        self.context.create_enum_attribute(Attribute::get_named_enum_kind_id(name), value)
    }

    pub(crate) fn add_attribute(&self, function: Function, place: AttributeLoc, name: &str) {
        function.add_attribute(place, self.attribute(name, 0));
    }

    pub(crate) fn add_string_attribute(&self, function: Function, name: &str, value: &str) {
        let attribute = self.context.create_string_attribute(name, value);
        function.add_attribute(AttributeLoc::Function, attribute);
    }

    // Control flow.

    pub(crate) fn here(&self) -> Label {
        self.builder.get_insert_block().expect(POSITIONED)
    }

    /// A new block after the current one.
    pub(crate) fn label(&self, name: &str) -> Label {
        self.context.insert_basic_block_after(self.here(), name)
    }

    pub(crate) fn resume(&self, label: Label) {
        self.builder.position_at_end(label);
    }

    /// Builds at the end of another, unfinished block.
    pub(crate) fn within<R>(&self, label: Label, build: impl FnOnce() -> R) -> R {
        let back = self.here();
        self.resume(label);
        let result = build();
        self.resume(back);
        result
    }

    pub(crate) fn jump(&self, to: Label) {
        self.builder.build_unconditional_branch(to).expect(POSITIONED);
    }

    pub(crate) fn branch(&self, condition: Raw, yes: Label, no: Label) {
        self.builder
            .build_conditional_branch(condition.into_int_value(), yes, no)
            .expect(POSITIONED);
    }

    pub(crate) fn ret(&self, value: Option<Raw>) {
        let value = value.as_ref().map(|value| value as &dyn BasicValue<'static>);
        self.builder.build_return(value).expect(POSITIONED);
    }

    pub(crate) fn unreachable(&self) {
        self.builder.build_unreachable().expect(POSITIONED);
    }

    // A function's type is known only once its body has asked for its parameters. So the body is
    // built in a draft function, on placeholders, and then moved.

    pub(crate) fn placeholder(&self, ty: Type) -> Raw {
        let (builder, zero) = (self.builder.as_mut_ptr(), ty.const_zero().as_value_ref());
        // SAFETY: the builder is in a block, and any first-class value can be frozen.
        unsafe { Raw::new(llvm::LLVMBuildFreeze(builder, zero, UNNAMED)) }
    }

    /// Replaces a placeholder, which must not be used again.
    pub(crate) fn resolve(&self, placeholder: Raw, value: Raw) {
        // SAFETY: the two have one type, and the placeholder is an instruction without uses once
        // they are replaced.
        unsafe {
            llvm::LLVMReplaceAllUsesWith(placeholder.as_value_ref(), value.as_value_ref());
            llvm::LLVMInstructionEraseFromParent(placeholder.as_value_ref());
        }
    }

    /// Gives each instruction that uses a placeholder a value of its own, built just before it.
    pub(crate) fn rebuild_at_uses(&self, placeholder: Raw, build: impl Fn() -> Raw) {
        let back = self.here();
        while let Some(usage) = placeholder.get_first_use() {
            // SAFETY: a placeholder is an instruction, which only instructions can use.
            let user = unsafe { InstructionValue::new(usage.get_user().as_value_ref()) };
            self.builder.position_before(&user);
            let value = build();
            for operand in 0..user.get_num_operands() {
                if user.get_operand(operand).and_then(|it| it.value()) == Some(placeholder) {
                    user.set_operand(operand, value);
                }
            }
        }
        self.resume(back);
    }

    /// Moves the body of `draft`, which must not be used again, into `function`.
    pub(crate) fn move_body(&self, draft: Function, function: Function) {
        for block in draft.get_basic_blocks() {
            // SAFETY: the block is detached from one live function and appended to another.
            unsafe {
                llvm::LLVMRemoveBasicBlockFromParent(block.as_mut_ptr());
                llvm::LLVMAppendExistingBasicBlock(function.as_value_ref(), block.as_mut_ptr());
            }
        }
        // SAFETY: the draft is empty, and nothing calls it.
        unsafe { draft.delete() }
    }
}

fn aligned(access: Raw, align: u32) -> Raw {
    let instruction = access.as_instruction_value().expect("accesses are not folded");
    instruction.set_alignment(align).expect("an access has an alignment");
    access
}
