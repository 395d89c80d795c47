//! The shape of an arithmetic instruction, derived from the Rust types of a closure.
//!
//! A `bool` source is a lane's bit of a mask, or SCC in a scalar instruction. A `bool` result goes
//! to the same places, and `(value, bool)` gives both a value and such a flag.

/// A value per lane, in the low bits.
pub(crate) type Lanes = [u64; 64];

/// Computes the first `lanes` values and returns their flags.
pub(crate) type Call = fn(sources: &[Lanes; 4], values: &mut Lanes, lanes: usize) -> u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    Flag,
    Unsigned(u32),
    Signed(u32),
    Float(u32),
}

impl Type {
    pub(crate) fn bits(self) -> u32 {
        match self {
            Self::Flag => 1,
            Self::Unsigned(bits) | Self::Signed(bits) | Self::Float(bits) => bits,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Function {
    pub(crate) sources: &'static [Type],
    pub(crate) value: Option<Type>,
    pub(crate) flag: bool,
    pub(crate) call: Call,
}

pub(crate) trait Input: Copy {
    const TYPE: Type;
    fn from_lane(lane: u64) -> Self;
}

pub(crate) trait Output {
    const VALUE: Option<Type>;
    const FLAG: bool;
    fn into_lane(self) -> (u64, bool);
}

macro_rules! number {
    ($($number:ty: $kind:ident, $bits:ty;)*) => {$(
        impl Input for $number {
            const TYPE: Type = Type::$kind(<$bits>::BITS);
            fn from_lane(lane: u64) -> Self {
                Self::from_ne_bytes((lane as $bits).to_ne_bytes())
            }
        }

        impl Output for $number {
            const VALUE: Option<Type> = Some(Self::TYPE);
            const FLAG: bool = false;
            fn into_lane(self) -> (u64, bool) {
                (<$bits>::from_ne_bytes(self.to_ne_bytes()).into(), false)
            }
        }
    )*};
}

number! {
    u16: Unsigned, u16; u32: Unsigned, u32; u64: Unsigned, u64;
    i16: Signed, u16; i32: Signed, u32; i64: Signed, u64;
    f32: Float, u32; f64: Float, u64;
}

impl Input for bool {
    const TYPE: Type = Type::Flag;
    fn from_lane(lane: u64) -> Self {
        lane != 0
    }
}

impl Output for bool {
    const VALUE: Option<Type> = None;
    const FLAG: bool = true;
    fn into_lane(self) -> (u64, bool) {
        (0, self)
    }
}

impl<T: Output> Output for (T, bool) {
    const VALUE: Option<Type> = T::VALUE;
    const FLAG: bool = true;
    fn into_lane(self) -> (u64, bool) {
        (self.0.into_lane().0, self.1)
    }
}

/// The [`Function`] that applies a closure, whose parameters all have types, to each lane.
macro_rules! function {
    (|$($name:ident: $type:ty),*| $body:expr) => {{
        use $crate::function::{Call, Function, Input, Output};
        fn describe<R: Output>(_: fn($($type),*) -> R, call: Call) -> Function {
            Function { sources: &[$(<$type>::TYPE),*], value: R::VALUE, flag: R::FLAG, call }
        }
        describe(|$($name: $type),*| $body, |[$($name,)* ..], values, lanes| {
            let mut flags = 0;
            for (lane, value) in values.iter_mut().enumerate().take(lanes) {
                $(let $name = <$type>::from_lane($name[lane]);)*
                let flag;
                (*value, flag) = Output::into_lane($body);
                flags |= u64::from(flag) << lane;
            }
            flags
        })
    }};
}

pub(crate) use function;
