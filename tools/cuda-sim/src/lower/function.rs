//! Lowers a kernel's statements and its jumps. Each call becomes a copy of the function that it calls.

use super::code::Code;
use super::line::{Line, WORD};
use super::names::{Addresses, Layout, Meaning, Names, Scope};
use super::{bits, compare, convert, float, integer, memory, registers, synchronise};
use crate::error::{Error, Result, Status};
use crate::machine::{Access, Kernel, Operation, STATIC_SHARED_BYTES};
use crate::number::Integer;
use crate::ptx::{Function, Instruction, Module, Operand, Space, Statement};

/// A GPU's limits on one thread's local memory and on a kernel's parameters.
const LOCAL_BYTES: usize = 512 << 10;
const PARAMETER_BYTES: usize = 32764;
/// The simulator's own limits.
const MOST_INSTRUCTIONS: usize = 2_000_000;
const DEEPEST_CALL: usize = 32;

struct Lowering<'a> {
    module: &'a Module,
    code: Code,
    names: Names<'a>,
    /// The functions that the statement is within, each with the label at which it ends.
    calls: Vec<(&'a str, usize)>,
}

pub fn lower(module: &Module, kernel: &Function, addresses: &Addresses) -> Result<Kernel> {
    let mut lowering = Lowering { module, code: Code::default(), names: Names::new(module, addresses), calls: vec![] };
    let mut layout = Layout::default();
    let parameters: Vec<_> = kernel.parameters.iter().map(|parameter| layout.add(parameter)).collect();
    let meanings = parameters.iter().map(|place| Meaning::Variable(Space::Param, place.start as u64));
    let scope = kernel.parameters.iter().map(|parameter| parameter.name.clone()).zip(meanings).collect();
    lowering.names.scopes.push(scope);
    let outcome = lowering.block(&kernel.body);
    outcome
        .map_err(|error| error.at(format_args!("in `{}`, at line {} of the PTX", kernel.name, lowering.code.line)))?;

    let Lowering { mut code, names, .. } = lowering;
    code.act(Operation::Exit, &[], &[]);
    let sizes = [
        ("shared memory", names.shared.size, STATIC_SHARED_BYTES),
        ("local memory", names.local.size, LOCAL_BYTES),
        ("parameters", layout.size, PARAMETER_BYTES),
    ];
    if let Some((what, bytes, most)) = sizes.into_iter().find(|(_, bytes, most)| bytes > most) {
        let cause = format_args!("`{}` has {bytes} bytes of {what}, and the most is {most}", kernel.name);
        return Err(Status::InvalidPtx.because(cause));
    }
    Ok(Kernel {
        name: kernel.name.clone(),
        registers: registers::share(&mut code),
        code: code.instructions,
        labels: code.labels,
        presets: code.presets.into_iter().map(|(preset, register)| (register, preset)).collect(),
        parameters,
        shared_bytes: names.shared.size.next_multiple_of(names.dynamic_alignment),
        local_bytes: names.local.size,
    })
}

impl<'a> Lowering<'a> {
    fn block(&mut self, statements: &[Statement]) -> Result<()> {
        let local_end = self.names.local.end;
        self.names.scopes.push(Scope::new());
        // A jump may name a label that comes later.
        for statement in statements {
            match statement {
                Statement::Label(name) => self.names.define(name, Meaning::Label(self.code.label())),
                Statement::Targets(name, labels) => self.names.define(name, Meaning::Targets(labels.clone())),
                _ => {}
            }
        }
        for statement in statements {
            match statement {
                Statement::Block(inner) => self.block(inner)?,
                Statement::Registers(name, Some(count)) => self.names.define(name, Meaning::Registers(*count)),
                Statement::Registers(name, None) => self.names.define(name, Meaning::Register(self.code.register())),
                Statement::Variable(variable) => {
                    let meaning = self.names.place(variable)?;
                    self.names.define(&variable.name, meaning);
                }
                Statement::Label(name) => {
                    let label = self.names.label(name, &mut self.code)?;
                    self.code.place(label);
                }
                Statement::Targets(..) => {}
                Statement::Instruction(instruction) => self.instruction(instruction)?,
            }
        }
        self.names.scopes.pop();
        self.names.local.end = local_end;
        Ok(())
    }

    fn instruction(&mut self, instruction: &Instruction) -> Result<()> {
        if self.code.instructions.len() > MOST_INSTRUCTIONS {
            return Err(Error::lacks(format_args!("room for more than {MOST_INSTRUCTIONS} instructions")));
        }
        (self.code.line, self.code.cycles) = (instruction.line, 1);
        self.code.guard = match &instruction.guard {
            Some(Operand::Not(name)) => Some((self.names.base(name, &mut self.code)?.0, false)),
            Some(predicate) => Some((self.names.value(predicate, WORD, &mut self.code)?, true)),
            None => None,
        };
        if ["call", "call.uni"].contains(&instruction.opcode.as_str()) {
            self.call(&instruction.operands)?;
        } else {
            let mut line = Line::new(instruction, &mut self.code, &mut self.names);
            plain_instruction(&mut line, self.calls.last().map(|(_, end)| *end))?;
            line.finish()?;
        }
        self.code.guard = None;
        Ok(())
    }

    fn call(&mut self, operands: &[Operand]) -> Result<()> {
        use Operand::{List, Name};
        let (results, name, arguments): (&[Operand], _, &[Operand]) = match operands {
            [List(results), Name(name, 0), List(arguments)] => (results, name, arguments),
            [List(results), Name(name, 0)] => (results, name, &[]),
            [Name(name, 0), List(arguments)] => (&[], name, arguments),
            [Name(name, 0)] => (&[], name, &[]),
            _ => return Err(Error::lacks("a `call` through a pointer")),
        };
        let mut meaning = |operand: &Operand| match operand {
            Name(name, 0) => self.names.find(name, &mut self.code),
            _ => Err(Error::lacks("a `call` with an argument that is not a `.param`")),
        };
        let actuals = results.iter().chain(arguments).map(&mut meaning).collect::<Result<Vec<_>>>()?;
        match self.module.functions.iter().find(|function| function.name == *name) {
            Some(function) => self.inline(function, actuals),
            None => self.system_call(name, &actuals),
        }
    }

    /// The function's results and parameters become other names for the caller's `actuals`.
    fn inline(&mut self, function: &'a Function, actuals: Vec<Meaning>) -> Result<()> {
        if self.calls.iter().any(|(name, _)| *name == function.name) || self.calls.len() == DEEPEST_CALL {
            return Err(Error::lacks(format_args!("recursion, as in the `call` of `{}`", function.name)));
        }
        let end = self.code.label();
        if let Some((_, wanted)) = &mut self.code.guard {
            *wanted = !*wanted;
            self.code.act(Operation::Branch(end), &[], &[]);
        }
        let formals = function.results.iter().chain(&function.parameters).map(|formal| formal.name.clone());
        let callers = std::mem::replace(&mut self.names.scopes, vec![formals.zip(actuals).collect()]);
        self.calls.push((&function.name, end));
        self.block(&function.body)?;
        self.calls.pop();
        self.names.scopes = callers;
        self.code.place(end);
        Ok(())
    }

    /// A call of a function that the driver provides.
    fn system_call(&mut self, name: &str, actuals: &[Meaning]) -> Result<()> {
        let zero = self.code.constant(0);
        let access = |position: usize, bits| match actuals.get(position) {
            Some(&Meaning::Variable(space, offset)) => {
                Ok(Access { space: Some(space), offset, element: Integer::unsigned(bits), count: 1 })
            }
            _ => Err(Status::InvalidPtx.because(format_args!("`{name}` lacks an argument"))),
        };
        let mut read = |position, bits| Ok(self.code.obtain(Operation::Load(access(position, bits)?), &[zero]));
        match name {
            "vprintf" => {
                let from = [read(1, 64)?, read(2, 64)?];
                let count = self.code.obtain(Operation::Print, &from);
                self.code.act(Operation::Store(access(0, 32)?), &[], &[zero, count]);
            }
            "__assertfail" => {
                let from = [read(0, 64)?, read(1, 64)?, read(2, 32)?];
                self.code.act(Operation::FailAssertion, &[], &from);
            }
            _ => return Err(Error::lacks(format_args!("the function `{name}`"))),
        }
        Ok(())
    }
}

/// Any instruction but a call. `end` is where the function ends, unless it is the kernel.
fn plain_instruction(line: &mut Line, end: Option<usize>) -> Result<()> {
    match line.name {
        "bra" | "brx" | "ret" | "exit" | "trap" => jump(line, end),
        "ld" | "ldu" | "st" | "atom" | "red" | "cvta" | "isspacep" | "prefetch" => memory::lower(line, end.is_some()),
        "bar" | "barrier" | "shfl" | "vote" | "match" | "redux" | "activemask" | "membar" | "fence" | "nanosleep" => {
            synchronise::lower(line)
        }
        "setp" | "set" | "selp" | "slct" | "testp" => compare::lower(line),
        "mov" | "cvt" => convert::lower(line),
        "and" | "or" | "xor" | "not" | "cnot" | "lop3" | "shl" | "shr" | "shf" | "prmt" | "popc" | "clz" | "bfind"
        | "brev" | "bfe" | "bfi" | "szext" | "bmsk" => bits::lower(line),
        _ if line.has_float_type() => float::lower(line),
        _ => integer::lower(line),
    }
}

fn jump(line: &mut Line, end: Option<usize>) -> Result<()> {
    line.accept(&["uni"]);
    let (operation, from) = match (line.name, line.operands) {
        ("bra", [Operand::Name(label, 0)]) => (Operation::Branch(line.names.label(label, line.code)?), None),
        ("brx", [position, Operand::Name(list, 0)]) if line.take("idx") => {
            let Meaning::Targets(labels) = line.names.find(list, line.code)? else { return Err(line.unknown()) };
            let labels = labels.iter().map(|label| line.names.label(label, line.code)).collect::<Result<_>>()?;
            (Operation::Switch(labels), Some(line.value(position, WORD)?))
        }
        ("ret", []) => (end.map_or(Operation::Exit, Operation::Branch), None),
        ("exit", []) => (Operation::Exit, None),
        ("trap", []) => (Operation::Trap, None),
        _ => return Err(line.unknown()),
    };
    line.code.act(operation, &[], from.as_slice());
    Ok(())
}
