//! One PTX instruction as it is being lowered: the modifiers that are yet to be understood, and its operands.

use super::code::Code;
use super::names::Names;
use crate::error::{Error, Result};
use crate::machine::Register;
use crate::number::{Integer, Type};
use crate::ptx::{Instruction, Operand};

pub const WORD: Type = Type::Integer(Integer::U32);

pub struct Line<'a, 'b> {
    pub code: &'a mut Code,
    pub names: &'a mut Names<'b>,
    /// The opcode without its modifiers.
    pub name: &'a str,
    pub operands: &'a [Operand],
    opcode: &'a str,
    modifiers: Vec<&'a str>,
}

impl<'a, 'b> Line<'a, 'b> {
    pub fn new(instruction: &'a Instruction, code: &'a mut Code, names: &'a mut Names<'b>) -> Self {
        let mut modifiers: Vec<&str> = instruction.opcode.split('.').collect();
        let name = modifiers.remove(0);
        Self { code, names, name, operands: &instruction.operands, opcode: &instruction.opcode, modifiers }
    }

    pub fn unknown(&self) -> Error {
        Error::lacks(format_args!("the instruction `{}`", self.opcode))
    }

    /// An error unless every modifier has been understood.
    pub fn finish(self) -> Result<()> {
        if self.modifiers.is_empty() { Ok(()) } else { Err(self.unknown()) }
    }

    /// Whether it has a modifier, which then counts as understood.
    pub fn take(&mut self, modifier: &str) -> bool {
        self.modifiers.iter().position(|it| *it == modifier).map(|at| self.modifiers.remove(at)).is_some()
    }

    /// Takes the modifiers that cannot change what the simulator does.
    pub fn accept(&mut self, modifiers: &[&str]) {
        self.modifiers.retain(|modifier| !modifiers.contains(modifier));
    }

    /// Takes one of several modifiers, if it has any.
    pub fn choice<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        choices.iter().find(|(modifier, _)| self.take(modifier)).map(|(_, choice)| *choice)
    }

    /// Takes one of several modifiers, of which it must have one.
    pub fn one_of(&mut self, modifiers: &[&'static str]) -> Result<&'static str> {
        modifiers.iter().copied().find(|modifier| self.take(modifier)).ok_or_else(|| self.unknown())
    }

    /// Takes the first of its types.
    pub fn ty(&mut self) -> Result<Type> {
        let found = self.modifiers.iter().enumerate().find_map(|(at, modifier)| Some((at, Type::named(modifier)?)));
        let (at, ty) = found.ok_or_else(|| self.unknown())?;
        self.modifiers.remove(at);
        Ok(ty)
    }

    pub fn integer(&mut self) -> Result<Integer> {
        if let Type::Integer(integer) = self.ty()? { Ok(integer) } else { Err(self.unknown()) }
    }

    pub fn has_float_type(&self) -> bool {
        self.modifiers.iter().any(|it| matches!(Type::named(it), Some(Type::Float(_) | Type::Pair(_))))
    }

    /// Its operands, which must be this many.
    pub fn operands<const N: usize>(&self) -> Result<&'a [Operand; N]> {
        self.operands.try_into().map_err(|_| self.unknown().at(format_args!("with {} operands", self.operands.len())))
    }

    pub fn value(&mut self, operand: &Operand, ty: Type) -> Result<Register> {
        self.names.value(operand, ty, self.code)
    }

    pub fn values(&mut self, operands: &[Operand], ty: Type) -> Result<Vec<Register>> {
        operands.iter().map(|operand| self.value(operand, ty)).collect()
    }

    /// The operands after the destination, which must be this many.
    pub fn inputs<const N: usize>(&mut self, ty: Type) -> Result<[Register; N]> {
        let values = self.values(self.operands.get(1..).unwrap_or_default(), ty)?;
        values.try_into().map_err(|_| self.unknown().at(format_args!("with {} operands", self.operands.len())))
    }

    /// The registers in the first operand: one, a vector's, or the two of `first|second`.
    pub fn destinations(&mut self) -> Result<Vec<Register>> {
        let operands = parts(self.operands.first().ok_or_else(|| self.unknown())?);
        operands.iter().map(|operand| self.names.destination(operand, self.code)).collect()
    }

    /// Sets the destinations to as many of these values.
    pub fn set(&mut self, values: &[Register]) -> Result<()> {
        let mut destinations: Vec<(usize, Register)> = self.destinations()?.into_iter().enumerate().collect();
        // The guard must stay as it was until the last.
        destinations.sort_by_key(|(_, to)| self.code.guard.is_some_and(|(predicate, _)| predicate == *to));
        for (position, to) in destinations {
            let value = *values.get(position).ok_or_else(|| self.unknown())?;
            self.code.assign(to, value);
        }
        Ok(())
    }

    /// Sets the destination to a function of the `N` other operands, which are integers.
    pub fn map<const N: usize>(
        &mut self,
        function: impl Fn(u64, u64, u64) -> u64 + Send + Sync + 'static,
    ) -> Result<()> {
        let inputs = self.inputs::<N>(WORD)?;
        let result = self.code.compute(&inputs, function);
        self.set(&[result])
    }
}

/// The operands within a vector or a pair, or else the operand itself.
pub fn parts(operand: &Operand) -> &[Operand] {
    match operand {
        Operand::List(parts) => parts,
        Operand::Both(parts) => &parts[..],
        single => std::slice::from_ref(single),
    }
}
