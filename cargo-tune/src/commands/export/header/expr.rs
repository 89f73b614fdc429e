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

    fn value(&self, expr: &Expr) -> String {
        match expr {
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
        match inner {
            // One that is too large for a `long long` arrives as negative, and still has a value as a float.
            Expr::Arg(arg) if to.is_float() && matches!(self.number(*arg), Some(Number::U64 | Number::Usize)) => {
                let (value, kind) = self.passed_value(*arg);
                cast(&if kind == Kind::Float { value } else { format!("(unsigned long long){value}") }, kind, to)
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
