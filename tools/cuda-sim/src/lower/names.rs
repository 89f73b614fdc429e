//! What the names in a kernel stand for, and where its variables lie.

use super::code::Code;
use crate::error::{Error, Result, Status};
use crate::machine::{Instruction, MULTIPROCESSORS, Operation, Preset, Register, SHARED_START, WARP};
use crate::number::{Float, Rounding, Type};
use crate::ptx::{Module, Operand, Space, Variable};
use std::collections::HashMap;
use std::ops::Range;

/// Where each of a module's global and constant variables has been allocated.
pub type Addresses = HashMap<String, Range<u64>>;

#[derive(Clone)]
pub enum Meaning {
    Register(Register),
    /// A count of registers that are declared together, and whose names end in their numbers.
    Registers(usize),
    Variable(Space, u64),
    /// An `extern __shared__` array.
    DynamicShared,
    Label(usize),
    Targets(Vec<String>),
}

pub type Scope = HashMap<String, Meaning>;

/// The bytes of one state space that are taken.
#[derive(Default)]
pub struct Layout {
    pub end: usize,
    /// The furthest that `end` has been.
    pub size: usize,
}

impl Layout {
    pub fn add(&mut self, variable: &Variable) -> Range<usize> {
        let start = self.end.checked_next_multiple_of(variable.alignment).unwrap_or(usize::MAX);
        self.end = start.saturating_add(variable.bytes);
        self.size = self.size.max(self.end);
        start..self.end
    }
}

pub struct Names<'a> {
    module: &'a Module,
    addresses: &'a Addresses,
    /// The module's variables that the kernel has named. Its shared ones take room only then.
    outermost: Scope,
    /// The scopes of the function that is being lowered, the innermost last.
    pub scopes: Vec<Scope>,
    pub shared: Layout,
    pub local: Layout,
    /// What the start of the shared memory that a launch adds must be a multiple of.
    pub dynamic_alignment: usize,
}

/// The bits of a number in the text, as an operand of this type.
pub fn literal(operand: &Operand, ty: Type) -> Option<u64> {
    Some(match (operand, ty) {
        (Operand::Integer(value), _) => *value as u64,
        (Operand::Single(bits), Type::Float(Float::Double)) => f64::from(f32::from_bits(*bits)).to_bits(),
        (Operand::Single(bits), _) => (*bits).into(),
        (Operand::Double(value), Type::Float(format)) => format.round(*value, Rounding::Nearest),
        (Operand::Double(value), _) => value.to_bits(),
        _ => return None,
    })
}

fn misplaced(name: &str) -> Error {
    Status::InvalidPtx.because(format_args!("`{name}` cannot stand here"))
}

impl<'a> Names<'a> {
    pub fn new(module: &'a Module, addresses: &'a Addresses) -> Self {
        let (outermost, scopes, shared, local) = Default::default();
        Self { module, addresses, outermost, scopes, shared, local, dynamic_alignment: 1 }
    }

    pub fn define(&mut self, name: &str, meaning: Meaning) {
        self.scopes.last_mut().unwrap_or(&mut self.outermost).insert(name.to_owned(), meaning);
    }

    /// Finds room for a variable. A call's parameters and results lie in local memory.
    pub fn place(&mut self, variable: &Variable) -> Result<Meaning> {
        Ok(match variable.space {
            Space::Shared if variable.bytes == 0 => {
                self.dynamic_alignment = self.dynamic_alignment.max(variable.alignment);
                Meaning::DynamicShared
            }
            Space::Shared => {
                let offset = self.shared.add(variable).start as u64;
                Meaning::Variable(Space::Shared, offset.saturating_add(SHARED_START))
            }
            Space::Local | Space::Param => Meaning::Variable(Space::Local, self.local.add(variable).start as u64),
            space => {
                Meaning::Variable(space, self.addresses.get(&variable.name).ok_or(misplaced(&variable.name))?.start)
            }
        })
    }

    pub fn find(&mut self, name: &str, code: &mut Code) -> Result<Meaning> {
        let family = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
        let number = name[family.len()..].parse().unwrap_or(usize::MAX);
        for scope in self.scopes.iter_mut().rev().chain([&mut self.outermost]) {
            if let Some(meaning) = scope.get(name) {
                return Ok(meaning.clone());
            }
            if matches!(scope.get(family), Some(Meaning::Registers(count)) if number < *count) {
                return Ok(scope.entry(name.to_owned()).or_insert(Meaning::Register(code.register())).clone());
            }
        }
        if let Some(variable) = self.module.variables.iter().find(|variable| variable.name == name) {
            let meaning = self.place(variable)?;
            return Ok(self.outermost.entry(name.to_owned()).or_insert(meaning).clone());
        }
        special(name, code).map(Meaning::Register).ok_or_else(|| Error::lacks(format_args!("`{name}` as an operand")))
    }

    /// A register with an operand's value. That of a variable is its address in its own space.
    pub fn value(&mut self, operand: &Operand, ty: Type, code: &mut Code) -> Result<Register> {
        match operand {
            Operand::Name(name, offset) => match self.base(name, code)? {
                (base, _) if *offset == 0 => Ok(base),
                (base, _) => {
                    let offset = code.constant(*offset as u64);
                    Ok(code.compute(&[base, offset], |base, offset, _| base.wrapping_add(offset)))
                }
            },
            Operand::Not(name) => {
                self.base(name, code).map(|(predicate, _)| code.compute(&[predicate], |it, _, _| !it))
            }
            _ => literal(operand, ty).map(|bits| code.constant(bits)).ok_or_else(|| misplaced(&format!("{operand:?}"))),
        }
    }

    /// A register with what a name stands for, and for a variable its space.
    pub fn base(&mut self, name: &str, code: &mut Code) -> Result<(Register, Option<Space>)> {
        match self.find(name, code)? {
            Meaning::Register(register) => Ok((register, None)),
            Meaning::Variable(space, address) => Ok((code.constant(address), Some(space))),
            Meaning::DynamicShared => Ok((code.preset(Preset::DynamicSharedStart), Some(Space::Shared))),
            _ => Err(misplaced(name)),
        }
    }

    /// The register that an instruction writes.
    pub fn destination(&mut self, operand: &Operand, code: &mut Code) -> Result<Register> {
        match operand {
            Operand::Name(name, 0) if name == "_" => Ok(Instruction::UNUSED),
            Operand::Name(name, 0) => match self.find(name, code)? {
                Meaning::Register(register) => Ok(register),
                _ => Err(misplaced(name)),
            },
            _ => Err(misplaced(&format!("{operand:?}"))),
        }
    }

    pub fn label(&mut self, name: &str, code: &mut Code) -> Result<usize> {
        if let Meaning::Label(label) = self.find(name, code)? { Ok(label) } else { Err(misplaced(name)) }
    }
}

/// One of the registers that PTX itself defines.
fn special(name: &str, code: &mut Code) -> Option<Register> {
    if let Some(relation) = name.strip_prefix("%lanemask_") {
        let mask: fn(u64) -> u64 = match relation {
            "eq" => |own| own,
            "lt" => |own| own - 1,
            "le" => |own| own * 2 - 1,
            "gt" => |own| !(own * 2 - 1),
            "ge" => |own| !(own - 1),
            _ => return None,
        };
        let lane = code.preset(Preset::Lane);
        return Some(code.compute(&[lane], move |lane, _, _| mask(1 << lane)));
    }
    let (name, side) = name.split_once('.').unwrap_or((name, ""));
    let preset = match (name, ["x", "y", "z"].iter().position(|it| *it == side)) {
        ("%tid", Some(side)) => Preset::Thread(side),
        ("%ntid", Some(side)) => Preset::BlockSize(side),
        ("%ctaid", Some(side)) => Preset::Block(side),
        ("%nctaid", Some(side)) => Preset::GridSize(side),
        ("%laneid", None) => Preset::Lane,
        ("%warpid", None) => Preset::Warp,
        ("%smid", None) => Preset::Multiprocessor,
        ("%nsmid", None) => Preset::Constant(MULTIPROCESSORS as u64),
        ("%dynamic_smem_size", None) => Preset::DynamicSharedBytes,
        ("%envreg1", None) => Preset::Meeting(32),
        ("%envreg2", None) => Preset::Meeting(0),
        ("WARP_SZ", None) => Preset::Constant(WARP as u64),
        ("%clock" | "%clock64", None) => return Some(code.obtain(Operation::Clock, &[])),
        _ => return None,
    };
    Some(code.preset(preset))
}
