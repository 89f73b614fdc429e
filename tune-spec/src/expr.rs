//! Checked expressions, with every name resolved.

use crate::types::Type;
use tune_core::arithmetic::OnLarge;
use tune_core::tuning::Value;

/// The static type of an expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Checked `i64`, or a [larger `u64`](Value::Large).
    Int,
    /// `bool`.
    Bool,
    /// `f64`.
    Float,
}

/// An expression.
#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    /// A constant.
    Literal(Value),
    /// An integer parameter or `define`, by its position among the function's constants.
    Constant(usize),
    /// A `bool` parameter or `define`.
    Flag(usize),
    /// Whether a string parameter has the value at this position in its list.
    Is(usize, usize),
    /// A scalar argument, in its own type, or whether an optional buffer is there.
    Arg(usize),
    /// A `let` binding or loop counter.
    Local(usize),
    /// A property of the device.
    Device(Property),
    /// The bytes in a number of this type.
    SizeOf(Type),
    /// A checked conversion. The result has the named type, not a [`Kind`].
    Cast(Box<Expr>, Type),
    /// Brings an [`Expr::Arg`] or [`Expr::Cast`] to the type that arithmetic uses. Nobody writes this.
    Widen(Box<Expr>, Kind),
    /// Rounds a float to the named type, if that is a float, and stays an `f64`. Nobody writes this: it has a comparison
    /// see the numbers that Rust's would.
    Rounded(Box<Expr>, Type),
    /// An operator or method with one operand.
    Unary(Unary, Box<Expr>),
    /// An operator or method with two.
    Binary(Binary, Box<Expr>, Box<Expr>),
    /// `if`, with both branches.
    If(Box<Expr>, Box<Expr>, Box<Expr>),
}

impl Expr {
    /// Calls `visit` on this expression and all inside it.
    pub fn walk(&self, visit: &mut impl FnMut(&Self)) {
        visit(self);
        match self {
            Self::Cast(inner, _) | Self::Widen(inner, _) | Self::Rounded(inner, _) | Self::Unary(_, inner) => {
                inner.walk(visit)
            }
            Self::Binary(_, left, right) => [left, right].iter().for_each(|side| side.walk(visit)),
            Self::If(test, yes, no) => [test, yes, no].iter().for_each(|part| part.walk(visit)),
            _ => {}
        }
    }

    /// Whether `test` holds for this expression or one inside it.
    pub fn any(&self, test: impl Fn(&Self) -> bool) -> bool {
        let mut found = false;
        self.walk(&mut |expr| found |= test(expr));
        found
    }
}

/// Declares an enum of operations, each with the one spelling that source, messages and fingerprints use.
macro_rules! spelled {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $(#[doc = concat!("`", $text, "`")] $variant,)*
        }

        impl $name {
            /// Every variant.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// How it is written.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }

            /// The variant written `name`.
            pub fn from_name(name: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|known| known.name() == name)
            }
        }
    };
}

spelled! {
    /// What `device.` offers.
    Property {
        MaxGroupSize = "max_group_size",
        LocalMemory = "local_memory",
        ComputeUnits = "compute_units",
        IsGpu = "is_gpu",
        VectorBytes = "vector_bytes",
    }
}

spelled! {
    /// An operation on one value.
    Unary {
        Neg = "-",
        Not = "!",
        Abs = "abs",
        Ilog2 = "ilog2",
        IsPowerOfTwo = "is_power_of_two",
        NextPowerOfTwo = "next_power_of_two",
        IsNan = "is_nan",
        IsFinite = "is_finite",
    }
}

impl Unary {
    /// Whether this asks something of a number, and so gives a `bool`.
    pub fn is_test(self) -> bool {
        matches!(self, Self::IsPowerOfTwo | Self::IsNan | Self::IsFinite)
    }
}

spelled! {
    /// An operation on two values.
    Binary {
        Add = "+",
        Sub = "-",
        Mul = "*",
        Div = "/",
        Rem = "%",
        Shl = "<<",
        Shr = ">>",
        BitAnd = "&",
        BitOr = "|",
        BitXor = "^",
        And = "&&",
        Or = "||",
        Eq = "==",
        Ne = "!=",
        Lt = "<",
        Le = "<=",
        Gt = ">",
        Ge = ">=",
        Min = "min",
        Max = "max",
        Pow = "pow",
        DivCeil = "div_ceil",
        NextMultipleOf = "next_multiple_of",
        IsMultipleOf = "is_multiple_of",
        IsAligned = "is_aligned",
    }
}

impl Binary {
    /// Rust's precedence, higher binding tighter; `None` for a method.
    pub fn precedence(self) -> Option<u8> {
        Some(match self {
            Self::Or => 1,
            Self::And => 2,
            Self::Eq | Self::Ne | Self::Lt | Self::Le | Self::Gt | Self::Ge => 3,
            Self::BitOr => 4,
            Self::BitXor => 5,
            Self::BitAnd => 6,
            Self::Shl | Self::Shr => 7,
            Self::Add | Self::Sub => 8,
            Self::Mul | Self::Div | Self::Rem => 9,
            _ => return None,
        })
    }

    /// What it does with a `u64` above [`i64::MAX`], if it takes one and is no comparison.
    pub fn on_large(self) -> Option<OnLarge> {
        Some(match self {
            Self::Add => OnLarge::Add,
            Self::Sub => OnLarge::Sub,
            Self::Div => OnLarge::Div,
            Self::Rem => OnLarge::Rem,
            Self::Shr => OnLarge::Shr,
            Self::BitAnd => OnLarge::BitAnd,
            Self::BitOr => OnLarge::BitOr,
            Self::BitXor => OnLarge::BitXor,
            Self::Min => OnLarge::Min,
            Self::Max => OnLarge::Max,
            Self::IsMultipleOf => OnLarge::IsMultipleOf,
            _ => return None,
        })
    }

    /// Whether it may also give such a number.
    pub fn keeps_large(self) -> bool {
        self.on_large().is_some() && self != Self::IsMultipleOf
    }

    /// Whether this is one of the six comparisons.
    pub fn is_comparison(self) -> bool {
        self.precedence() == Self::Eq.precedence()
    }
}
