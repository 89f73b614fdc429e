//! Writes an expression as C that calls `arithmetic.h`. It has the value that Rust gives it, or none where Rust has none.

use super::text::integer;
use tune_core::Number;
use tune_core::tuning::Value;
use tune_spec::expr::{Binary, Expr, Kind, Property, Unary};
use tune_spec::function::{ArgKind, Function};

/// Whether C passes the argument at this position as a `double`, since it is a float for some choice of types.
pub(super) fn is_passed_as_float(function: &Function, arg: usize) -> bool {
    let ArgKind::Number(ty) = function.args[arg].kind else { return false };
    function.instances().iter().any(|types| ty.resolve(types).is_float())
}

/// Writes the expressions of one instance. They read a `tune_call` named `call`.
pub(super) struct Translator<'a> {
    pub(super) function: &'a Function,
    pub(super) types: &'a [Number],
    /// The positions of the arguments that the call holds, in its order.
    pub(super) passed: &'a [usize],
}

impl Translator<'_> {
    /// `expr` as a `long long`: its value, or the bits of a float.
    pub(super) fn constant(&self, expr: &Expr) -> String {
        if self.kind(expr) == Kind::Float { format!("tune_bits({})", self.value(expr)) } else { self.value(expr) }
    }

    /// An argument as a limit's tests read it.
    pub(super) fn tested(&self, arg: usize) -> String {
        match self.passed_value(arg) {
            (bits, Kind::Int) if self.number(arg).is_some_and(Number::has_large_values) => {
                format!("tune_flag_large(call, {bits})")
            }
            _ => self.constant(&Expr::Arg(arg)),
        }
    }

    /// Whether an integer may be above the largest `long long`.
    fn may_be_large(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Arg(arg) => self.number(*arg).is_some_and(Number::has_large_values),
            Expr::Cast(_, ty) => ty.resolve(self.types).has_large_values(),
            _ => self.function.may_be_large(expr, &[]),
        }
    }

    /// An integer as a `tune_wide`.
    fn wide(&self, expr: &Expr) -> String {
        let of_bits = |bits: String| format!("tune_of_unsigned((unsigned long long){bits})");
        match expr {
            _ if !self.may_be_large(expr) => format!("tune_of_signed({})", self.value(expr)),
            Expr::Literal(Value::Large(large)) => format!("tune_of_unsigned({large}ULL)"),
            Expr::Arg(arg) => match self.passed_value(*arg) {
                (bits, Kind::Int) => of_bits(bits),
                (float, kind) => of_bits(cast(&float, kind, Number::U64)),
            },
            Expr::Cast(inner, _) if self.kind(inner) == Kind::Float => of_bits(self.cast(inner, Number::U64)),
            Expr::Cast(inner, _) => format!("tune_of_unsigned(tune_as_unsigned(call, {}))", self.wide(inner)),
            Expr::Widen(inner, _) => self.wide(inner),
            Expr::Binary(op, left, right) => self.wide_operation(*op, left, right),
            Expr::If(test, yes, no) => format!("({} ? {} : {})", self.test(test), self.wide(yes), self.wide(no)),
            _ => unreachable!("nothing else may be large"),
        }
    }

    fn wide_operation(&self, op: Binary, left: &Expr, right: &Expr) -> String {
        format!("tune_wide_integer(call, tune_{}, {}, {})", operator(op), self.wide(left), self.wide(right))
    }

    fn value(&self, expr: &Expr) -> String {
        match expr {
            _ if self.may_be_large(expr) => format!("tune_as_signed(call, {})", self.wide(expr)),
            Expr::Binary(op, left, right)
                if (op.is_comparison() || op.on_large().is_some())
                    && (self.may_be_large(left) || self.may_be_large(right)) =>
            {
                format!("{}.bits", self.wide_operation(*op, left, right))
            }
            Expr::Literal(Value::Large(_)) => unreachable!("it is large"),
            Expr::Literal(Value::Int(value)) => integer(*value),
            Expr::Literal(Value::Bool(flag)) => u8::from(*flag).to_string(),
            Expr::Literal(Value::Float(value)) => format!("tune_from_bits({})", integer(value.to_bits() as i64)),
            Expr::Constant(at) => format!("call->constants[{at}]"),
            Expr::Flag(at) => format!("(call->constants[{at}] != 0)"),
            Expr::Is(at, choice) => format!("(call->constants[{at}] == {choice})"),
            Expr::Arg(arg) => match (self.number(*arg), self.passed_value(*arg)) {
                (Some(number), (value, kind)) => cast(&value, kind, number),
                (None, (value, _)) => format!("({value} != 0)"),
            },
            Expr::Local(_) => unreachable!("only a body has locals"),
            Expr::Device(property) => format!("tune_property(call, {})", position(*property)),
            Expr::SizeOf(ty) => ty.resolve(self.types).size().to_string(),
            Expr::Cast(inner, ty) => self.cast(inner, ty.resolve(self.types)),
            Expr::Widen(inner, Kind::Float) => self.cast(inner, Number::F64),
            Expr::Widen(inner, _) => self.cast(inner, Number::I64),
            Expr::Rounded(inner, ty) => {
                self.cast(inner, Some(ty.resolve(self.types)).filter(|number| number.is_float()).unwrap_or(Number::F64))
            }
            // Without its sign, a float's bits are ordered as it is, and those of NaN come after those of infinity.
            Expr::Unary(op @ (Unary::IsNan | Unary::IsFinite), inner) => {
                let order = if *op == Unary::IsNan { ">" } else { "<" };
                format!("(tune_bits(tune_size({})) {order} 0x7FF0000000000000LL)", self.value(inner))
            }
            Expr::Unary(Unary::Not, inner) => {
                let all_bits = if self.kind(inner) == Kind::Bool { "1" } else { "-1" };
                self.operation("xor", inner, all_bits)
            }
            Expr::Unary(Unary::Neg, inner) => self.operation("neg", inner, "0"),
            Expr::Unary(method, inner) => self.operation(method.name(), inner, "0"),
            Expr::Binary(op @ (Binary::And | Binary::Or), left, right) => {
                format!("({} {} {})", self.test(left), op.name(), self.test(right))
            }
            Expr::Binary(op, left, right) => {
                let result = self.operation(operator(*op), left, &self.value(right));
                let compares_floats = op.is_comparison() && self.kind(left) == Kind::Float;
                if compares_floats { format!("({result} > 0)") } else { result }
            }
            Expr::If(test, yes, no) => format!("({} ? {} : {})", self.test(test), self.value(yes), self.value(no)),
        }
    }

    /// The comparison keeps compilers from warning of a constant in a condition.
    fn test(&self, condition: &Expr) -> String {
        self.operation("ne", condition, "0")
    }

    fn operation(&self, name: &str, left: &Expr, right: &str) -> String {
        let start = if self.kind(left) == Kind::Float { "tune_real(" } else { "tune_integer(call, " };
        format!("{start}tune_{name}, {}, {right})", self.value(left))
    }

    fn cast(&self, inner: &Expr, to: Number) -> String {
        match to {
            Number::F32 if self.may_be_large(inner) => format!("tune_as_single({})", self.wide(inner)),
            _ if to.is_float() && self.may_be_large(inner) => {
                cast(&format!("tune_as_double({})", self.wide(inner)), Kind::Float, to)
            }
            _ => cast(&self.value(inner), self.kind(inner), to),
        }
    }

    fn passed_value(&self, arg: usize) -> (String, Kind) {
        let at = self.passed.iter().position(|passed| *passed == arg).expect("every argument that is named is passed");
        let (field, kind) =
            if is_passed_as_float(self.function, arg) { ("real", Kind::Float) } else { ("whole", Kind::Int) };
        (format!("call->arguments[{at}].{field}"), kind)
    }

    /// The type of an argument; `None` for a `bool` or an optional buffer.
    fn number(&self, arg: usize) -> Option<Number> {
        if let ArgKind::Number(ty) = self.function.args[arg].kind { Some(ty.resolve(self.types)) } else { None }
    }

    fn kind(&self, expr: &Expr) -> Kind {
        let of_number = |number: Number| if number.is_float() { Kind::Float } else { Kind::Int };
        match expr {
            Expr::Literal(Value::Float(_)) | Expr::Rounded(..) => Kind::Float,
            Expr::Literal(Value::Bool(_)) | Expr::Flag(_) | Expr::Is(..) | Expr::Device(Property::IsGpu) => Kind::Bool,
            Expr::Literal(_) | Expr::Constant(_) | Expr::Local(_) | Expr::Device(_) | Expr::SizeOf(_) => Kind::Int,
            Expr::Arg(arg) => self.number(*arg).map_or(Kind::Bool, of_number),
            Expr::Cast(_, ty) => of_number(ty.resolve(self.types)),
            Expr::Widen(_, kind) => *kind,
            Expr::Binary(Binary::IsMultipleOf | Binary::IsAligned, ..) => Kind::Bool,
            Expr::Unary(op, _) if op.is_test() => Kind::Bool,
            Expr::Binary(op, ..) if op.is_comparison() => Kind::Bool,
            Expr::Unary(_, inner) | Expr::Binary(_, inner, _) | Expr::If(_, inner, _) => self.kind(inner),
        }
    }
}

/// Rust's checked cast of `value`, which is C.
fn cast(value: &str, from: Kind, to: Number) -> String {
    let narrow = |digits: u32, least_exponent: i32, greatest_exponent: i32| {
        let greatest = (2.0 - 0.5f64.powi(digits as i32 - 1)) * 2f64.powi(greatest_exponent);
        format!("tune_narrow((double){value}, {digits}, {:e}, {greatest:e})", 2f64.powi(least_exponent))
    };
    match (from, to) {
        (_, Number::F64) => format!("(double){value}"),
        (Kind::Float, Number::F32) => narrow(24, -149, 127),
        // By way of a `double`, a large integer would be rounded twice.
        (_, Number::F32) => format!("(double)(float){value}"),
        (_, Number::F16) => narrow(11, -24, 15),
        (_, Number::BF16) => narrow(8, -133, 127),
        (Kind::Float, _) => cast(&format!("tune_truncate(call, {value})"), Kind::Int, to),
        (_, Number::I64 | Number::Isize) => value.into(),
        _ => format!("tune_fit(call, {value}, {}, {})", to.bounds().0, to.bounds().1),
    }
}

/// Its position among the properties of a `tune_call`.
fn position(property: Property) -> usize {
    match property {
        Property::MaxGroupSize => 0,
        Property::LocalMemory => 1,
        Property::ComputeUnits => 2,
        Property::IsGpu => 3,
        Property::VectorBytes => 4,
    }
}

/// Its name in `tune_operator`.
fn operator(op: Binary) -> &'static str {
    match op {
        Binary::Add => "add",
        Binary::Sub => "sub",
        Binary::Mul => "mul",
        Binary::Div => "div",
        Binary::Rem => "rem",
        Binary::Shl => "shl",
        Binary::Shr => "shr",
        Binary::BitAnd | Binary::And => "and",
        Binary::BitOr | Binary::Or => "or",
        Binary::BitXor => "xor",
        Binary::Eq => "eq",
        Binary::Ne => "ne",
        Binary::Lt => "lt",
        Binary::Le => "le",
        Binary::Gt => "gt",
        Binary::Ge => "ge",
        Binary::IsAligned => "is_aligned",
        Binary::Min | Binary::Max | Binary::Pow | Binary::DivCeil | Binary::NextMultipleOf | Binary::IsMultipleOf => {
            op.name()
        }
    }
}
