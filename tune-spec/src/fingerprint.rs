//! Fingerprints: hashes of all that affects timing or verification.
//!
//! Committed caches hold these, so the encoding of anything that can be written today must never change. It is
//! therefore spelled out here and not derived. A new option is encoded only when it is used. Names that kernels
//! cannot see, such as those of arguments, are encoded by position.

use crate::expr::{Expr, Kind, Value};
use crate::function::{Access, ArgKind, Fill, Function, Kernels, ParamKind, Workload};
use crate::plan::{Launch, Operand, Statement};
use crate::problem::{Problem, Unit};
use crate::types::{Element, Type};
use std::fmt::{Display, Write};
use std::path::Path;

/// 128 bits of the BLAKE3 hash of `bytes`, in hexadecimal.
pub fn digest(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..32].to_owned()
}

pub(crate) fn digest_file(path: &Path) -> std::io::Result<String> {
    Ok(blake3::Hasher::new().update_reader(std::fs::File::open(path)?)?.finalize().to_hex()[..32].to_owned())
}

impl Problem {
    /// The fingerprint of each workload. A cache entry is fresh while its own is among them.
    pub fn fingerprints(&self) -> Vec<String> {
        self.hashes(true)
    }

    /// For each workload, what one configuration's measurement depends on: the same without the space.
    pub fn measurement_keys(&self) -> Vec<String> {
        self.hashes(false)
    }

    fn hashes(&self, with_space: bool) -> Vec<String> {
        let mut shared = Encoder { problem: self, function: self.function(), out: String::new() };
        shared.word(if with_space { "fingerprint 1" } else { "measurement 1" }).word(self.backend);
        shared.unit(&self.subject, with_space);
        shared.data(self.function());
        if let Some(reference) = &self.reference {
            shared.word("reference").unit(reference, true);
        }
        let shared = digest(shared.out.as_bytes());
        let hash = |workload| {
            let mut own = Encoder { problem: self, function: self.function(), out: shared.clone() };
            own.workload(workload);
            digest(own.out.as_bytes())
        };
        self.function().workloads.iter().map(hash).collect()
    }
}

/// Writes prefix notation. Text has its length before it and lists have brackets, so no two inputs read the same.
struct Encoder<'a> {
    problem: &'a Problem,
    /// The subject or the reference.
    function: &'a Function,
    out: String,
}

impl<'a> Encoder<'a> {
    fn word(&mut self, word: impl Display) -> &mut Self {
        let _ = write!(self.out, " {word}");
        self
    }

    fn text(&mut self, text: &str) -> &mut Self {
        self.word(text.len()).word(text)
    }

    fn list<T>(
        &mut self,
        name: &str,
        items: impl IntoIterator<Item = T>,
        mut each: impl FnMut(&mut Self, T),
    ) -> &mut Self {
        self.word(name).word("[");
        items.into_iter().for_each(|item| each(self, item));
        self.word("]")
    }

    fn exprs<'e>(&mut self, name: &str, exprs: impl IntoIterator<Item = &'e Expr>) -> &mut Self {
        self.list(name, exprs, |this, expr| _ = this.expr(expr))
    }

    fn ty(&mut self, ty: Type) -> &mut Self {
        self.word(ty.resolve(&self.problem.instance).name())
    }

    fn element(&mut self, element: Element) -> &mut Self {
        self.ty(element.ty).word(element.width())
    }

    fn value(&mut self, value: Value) -> &mut Self {
        match value {
            Value::Int(int) => self.word(int),
            Value::Bool(flag) => self.word(flag),
            Value::Float(float) => self.word("float").word(float.to_bits()),
        }
    }

    fn expr(&mut self, expr: &Expr) -> &mut Self {
        match expr {
            Expr::Literal(value) => self.value(*value),
            Expr::Constant(index) | Expr::Flag(index) => self.word("constant").word(index),
            Expr::Is(index, choice) => {
                let choice = self.function.choice(*index, *choice);
                self.word("is").word(index).text(choice)
            }
            Expr::Arg(index) => self.word("arg").word(index),
            Expr::Local(index) => self.word("local").word(index),
            Expr::Device(property) => self.word("device").word(property.name()),
            Expr::SizeOf(ty) => self.word("size_of").ty(*ty),
            Expr::Cast(inner, ty) => self.word("as").ty(*ty).expr(inner),
            Expr::Widen(inner, Kind::Float) => self.word("widen").expr(inner),
            Expr::Widen(inner, _) => self.expr(inner),
            Expr::Unary(op, inner) => self.word("unary").word(op.name()).expr(inner),
            Expr::Binary(op, left, right) => self.word(op.name()).expr(left).expr(right),
            Expr::If(test, yes, no) => self.word("if").expr(test).expr(yes).expr(no),
        }
    }

    fn unit(&mut self, unit: &'a Unit, with_space: bool) {
        self.function = &unit.function;
        let (function, backend) = (&unit.function, self.problem.backend);
        self.word(&unit.source.digest);
        if let Some(kernels) = function.kernels_for(backend) {
            self.word(kernels.is_translated());
            self.list("options", &kernels.options, |this, option| _ = this.text(option));
        }
        self.list("types", function.generics.iter().enumerate(), |this, (index, generic)| {
            this.text(&generic.name).ty(Type::Generic(index));
        });
        self.list("params", &function.params, |this, param| _ = this.text(&param.name));
        self.list("defines", &function.defines, |this, define| _ = this.text(&define.name).expr(&define.value));
        self.list("args", &function.args, |this, arg| match &arg.kind {
            ArgKind::Number(ty) => _ = this.ty(*ty),
            ArgKind::Bool => _ = this.word("bool"),
            ArgKind::Buffer(buffer) => {
                let access = match buffer.access {
                    Access::In => "in",
                    Access::InOut => "inout",
                    Access::Out => "out",
                };
                this.word(access).element(buffer.element).expr(&buffer.len);
            }
        });
        self.block(&function.plan.statements);
        if with_space {
            self.space(function);
        } else if function.kernels_for(backend).is_some_and(Kernels::is_translated) {
            // A release that mends the prelude keeps caches fresh, but must not be told that a candidate is wrong.
            self.word(digest(self.problem.program(unit).0.as_bytes()));
        }
    }

    fn space(&mut self, function: &Function) {
        for param in &function.params {
            match &param.kind {
                ParamKind::Text(choices) => self.list("texts", choices, |this, choice| _ = this.text(choice)),
                ParamKind::Bool => self.list("bools", &param.values, |this, value| _ = this.word(value)),
                ParamKind::Int => self.list("ints", &param.values, |this, value| _ = this.word(value)),
            };
            self.exprs("if", &param.condition).list("default", param.default, |this, at| _ = this.word(at));
        }
        self.exprs("require", &function.requires);
    }

    fn data(&mut self, function: &Function) {
        self.list("fills", function.buffers(), |this, (_, buffer)| match &buffer.fill {
            None => _ = this.word("none"),
            Some(Fill::Constant(value)) => _ = this.word("constant").expr(value),
            Some(Fill::Range(low, high, closed)) => _ = this.word("range").expr(low).expr(high).word(closed),
            Some(Fill::Indexed(value)) => _ = this.word("indexed").expr(value),
        });
        for (name, amount) in [("rel", function.tolerance.rel), ("abs", function.tolerance.abs)] {
            self.list(name, amount, |this, amount| _ = this.value(Value::Float(amount)));
        }
    }

    fn block(&mut self, statements: &[Statement]) -> &mut Self {
        let function = self.function;
        self.list("block", statements, |this, statement| {
            match statement {
                Statement::Let { local, value } => this.word("let").word(local).expr(value),
                Statement::If { test, yes, no } => this.word("if").expr(test).block(yes).block(no),
                Statement::For { local, range, body } => {
                    this.word("for").word(local).exprs("range", [&range.start, &range.end, &range.step]);
                    this.word(range.reversed).block(body)
                }
                Statement::Scratch { slot, len } => this.word("scratch").element(function.plan.slots[*slot]).expr(len),
                Statement::Fill { slot, value } => this.word("fill").word(slot).expr(value),
                Statement::Copy { to, from } => this.word("copy").word(to).word(from),
                Statement::Swap(a, b) => this.word("swap").word(a).word(b),
                Statement::Launch(launch) => {
                    this.word("launch").text(&function.plan.kernels[launch.kernel]).launch(launch)
                }
                Statement::Return => this.word("return"),
            };
        })
    }

    fn launch(&mut self, launch: &Launch) -> &mut Self {
        self.list("operands", &launch.operands, |this, operand| match operand {
            Operand::Buffer(slot) => _ = this.word("buffer").word(slot),
            Operand::Scalar(value, ty) => _ = this.ty(*ty).expr(value),
        });
        self.exprs(if launch.in_groups { "groups" } else { "global" }, &launch.extent);
        self.exprs("local", launch.local.iter().flatten()).exprs("shared", &launch.shared);
        self.list("symbols", &launch.symbols, |this, (name, slot)| _ = this.text(name).word(slot))
    }

    fn workload(&mut self, workload: &Workload) {
        let problem = self.problem;
        self.list("values", problem.function().arguments(workload, &problem.instance), |this, value| {
            _ = this.value(value)
        });
        for (name, files) in [("files", &workload.files), ("expected", &workload.expected)] {
            self.list(name, files, |this, (arg, path)| _ = this.word(arg).word(&problem.data[path].digest));
        }
    }
}
