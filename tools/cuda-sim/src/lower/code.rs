//! Collects a kernel's instructions, registers and labels.

use crate::machine::{Instruction, LaneFunction, Operation, Preset, Register, lanewise};
use std::collections::HashMap;

#[derive(Default)]
pub struct Code {
    pub instructions: Vec<Instruction>,
    pub labels: Vec<usize>,
    pub presets: HashMap<Preset, Register>,
    /// The highest register given out. [`Instruction::UNUSED`] never is.
    pub last_register: Register,
    /// The flag that `.cc` sets, once something has used it.
    carry: Option<Register>,
    /// The guard and the line of the PTX instruction that is being lowered.
    pub guard: Option<(Register, bool)>,
    pub line: usize,
    /// What that instruction costs. The first that it is turned into bears all of it.
    pub cycles: u32,
    /// The result of the last instruction, if [`Code::compute`] made that.
    latest: Option<Register>,
}

fn padded<const N: usize>(registers: &[Register]) -> [Register; N] {
    std::array::from_fn(|position| registers.get(position).copied().unwrap_or(Instruction::UNUSED))
}

impl Code {
    pub fn register(&mut self) -> Register {
        self.last_register += 1;
        self.last_register
    }

    pub fn carry(&mut self) -> Register {
        let carry = self.carry.unwrap_or_else(|| self.register());
        *self.carry.insert(carry)
    }

    pub fn preset(&mut self, preset: Preset) -> Register {
        let register = self.presets.get(&preset).copied().unwrap_or_else(|| self.register());
        self.presets.insert(preset, register);
        register
    }

    pub fn constant(&mut self, value: u64) -> Register {
        self.preset(Preset::Constant(value))
    }

    /// A label that [`Code::place`] will put somewhere.
    pub fn label(&mut self) -> usize {
        self.labels.push(0);
        self.labels.len() - 1
    }

    pub fn place(&mut self, label: usize) {
        self.labels[label] = self.instructions.len();
    }

    /// Adds an instruction that acts only where the guard holds.
    pub fn act(&mut self, operation: Operation, to: &[Register], from: &[Register]) {
        let (guard, line, cycles) = (self.guard, self.line, std::mem::take(&mut self.cycles));
        self.instructions.push(Instruction { operation, guard, to: padded(to), from: padded(from), cycles, line });
        self.latest = None;
    }

    /// As [`Code::act`], for an instruction with one result.
    pub fn obtain(&mut self, operation: Operation, from: &[Register]) -> Register {
        let result = self.register();
        self.act(operation, &[result], from);
        result
    }

    /// A new register with a function of up to three others. That has no effect, so it needs no guard.
    pub fn compute(
        &mut self,
        from: &[Register],
        function: impl Fn(u64, u64, u64) -> u64 + Send + Sync + 'static,
    ) -> Register {
        self.compute_lanes(from, lanewise(function))
    }

    fn compute_lanes(&mut self, from: &[Register], function: LaneFunction) -> Register {
        let guard = self.guard.take();
        let result = self.obtain(Operation::Compute(function), from);
        (self.guard, self.latest) = (guard, Some(result));
        result
    }

    /// Sets a register where the guard holds. This uses `value` up, if [`Code::compute`] has just made it.
    pub fn assign(&mut self, to: Register, value: Register) {
        match self.instructions.last_mut().filter(|_| self.latest.take() == Some(value)) {
            Some(last) => (last.to[0], last.guard) = (to, self.guard),
            None => self.act(Operation::Compute(lanewise(|value, _, _| value)), &[to], &[value]),
        }
    }
}
