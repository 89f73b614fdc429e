//! A call that the tuner makes.

use std::hash::{Hash, Hasher};
use tune_core::tuning::Value;

/// One set of arguments to run with. What the values mean is the problem's own affair.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Case {
    /// The position of the workload that this is; `None` for a probe, which only verifies.
    pub workload: Option<usize>,
    /// What tells this case from the problem's others.
    pub arguments: Vec<Value>,
    /// What its floats are multiplied by, in the buffers that [may be scaled](super::Problem::may_scale).
    pub scale: Scale,
}

/// What probes try a float argument with: an unround value, 0, 1 and a negative one.
pub const FLOATS: [f64; 4] = [0.37, 0.0, 1.0, -1.5];

/// A factor for a case's data.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale(pub f64);

#[allow(missing_docs)]
impl Scale {
    pub const USUAL: Self = Self(1.0);
    pub const NEGATED: Self = Self(-1.0);
    pub const LARGER: Self = Self(100.0);
    pub const SMALLER: Self = Self(0.01);

    /// Whether the numbers are of another size than usual, which no tolerance was chosen for.
    pub fn changes_magnitude(self) -> bool {
        self.0.abs() != 1.0
    }

    /// Words for such data, unless it is the usual.
    pub fn words(self) -> Option<&'static str> {
        match self.0 {
            1.0 => None,
            ..0.0 => Some("data of the opposite sign"),
            ..1.0 => Some("data 100 times smaller"),
            _ => Some("data 100 times larger"),
        }
    }
}

impl Default for Scale {
    fn default() -> Self {
        Self::USUAL
    }
}

impl Case {
    /// The workload at this position.
    pub fn of_workload(workload: usize, arguments: Vec<Value>) -> Self {
        Self { workload: Some(workload), arguments, scale: Scale::USUAL }
    }

    /// A probe with the usual data.
    pub fn probe(arguments: Vec<Value>) -> Self {
        Self { workload: None, arguments, scale: Scale::USUAL }
    }

    /// A probe like this case, with another value of one argument.
    pub fn with(&self, arg: usize, value: Value) -> Self {
        let mut probe = Self { workload: None, ..self.clone() };
        probe.arguments[arg] = value;
        probe
    }

    /// The value of an argument, if it is an integer.
    pub fn integer(&self, arg: usize) -> Option<i64> {
        if let Some(Value::Int(value)) = self.arguments.get(arg) { Some(*value) } else { None }
    }
}

/// No call that the tuner makes has a NaN.
impl Eq for Case {}

impl Hash for Case {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        // One write, since a build script hashes thousands of cases unoptimised.
        let fold = |sum: u64, value: &Value| sum.wrapping_mul(1_000_003).wrapping_add(value.as_float() as i64 as u64);
        hasher.write_u64(self.arguments.iter().fold(0, fold));
    }
}
