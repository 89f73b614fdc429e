//! Compiled code with what is needed to launch it, and its form as bytes in a program.

use crate::ptx::{self, Kernel};
use tune_core::signature::{Parameter, Signature};

/// A compiled program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    /// One for each kernel that was asked for; `None` if the program does not have it.
    pub kernels: Vec<Option<Kernel>>,
    pub(crate) variables: Vec<String>,
    /// A CUBIN, or PTX without a closing zero.
    pub code: Vec<u8>,
}

impl Image {
    /// The name that the driver knows a variable by, if exactly one is called `name` in the source.
    pub fn variable(&self, name: &str) -> Option<&str> {
        ptx::find(&self.variables, |variable| variable, name).ok()?.map(String::as_str)
    }

    /// The signature of each kernel that was asked for.
    pub fn signatures(&self) -> Vec<Signature> {
        let known = |kernel: &Kernel| Signature::Known(kernel.parameters.clone());
        self.kernels.iter().map(|kernel| kernel.as_ref().map_or(Signature::Absent, known)).collect()
    }

    /// A line of variables, a line for each kernel, a zero, and the code. A required group follows a tab in its line.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut head = self.variables.join(" ");
        for kernel in &self.kernels {
            head.push('\n');
            if let Some(Kernel { name, parameters, required_group }) = kernel {
                head += name;
                head.extend(parameters.iter().map(|parameter| format!(" {}", parameter.to_word())));
                head.extend(required_group.map(|[x, y, z]| format!("\t{x} {y} {z}")));
            }
        }
        [head.as_bytes(), &[0], &self.code].concat()
    }

    /// Reads what [`Image::to_bytes`] wrote.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let end = bytes.iter().position(|byte| *byte == 0)?;
        let mut lines = str::from_utf8(&bytes[..end]).ok()?.split('\n');
        let variables = lines.next()?.split_whitespace().map(str::to_owned).collect();
        let kernel = |line: &str| {
            let (line, group) = line.split_once('\t').unwrap_or((line, ""));
            let mut words = line.split_whitespace();
            let name = words.next()?.to_owned();
            let parameters = words.map(Parameter::from_word).collect::<Option<_>>()?;
            Some(Kernel { name, parameters, required_group: ptx::sides(group) })
        };
        Some(Self { kernels: lines.map(kernel).collect(), variables, code: bytes[end + 1..].to_vec() })
    }
}
