//! Lets short-lived registers share their room. An unrolled kernel names thousands, and each takes 256 bytes in a warp.

use super::code::Code;
use crate::machine::{Instruction, Register};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Life {
    Unmentioned,
    /// It is first written in every lane, and no label lies between there and its last use.
    Short {
        first: usize,
        last: usize,
    },
    Long,
}

fn lives(code: &Code) -> Vec<Life> {
    let mut lives = vec![Life::Unmentioned; code.last_register + 1];
    code.presets.values().chain([&Instruction::UNUSED]).for_each(|register| lives[*register] = Life::Long);
    let mut is_labelled = vec![false; code.instructions.len()];
    code.labels.iter().for_each(|at| is_labelled[*at] = true);
    let mut last_label = 0;
    for (at, Instruction { guard, to, from, .. }) in code.instructions.iter().enumerate() {
        if is_labelled[at] {
            last_label = at;
        }
        let reads = from.iter().copied().chain(guard.map(|(predicate, _)| predicate)).map(|register| (register, false));
        for (register, is_overwritten) in reads.chain(to.map(|register| (register, guard.is_none()))) {
            lives[register] = match lives[register] {
                Life::Unmentioned if is_overwritten => Life::Short { first: at, last: at },
                Life::Short { first, .. } if first >= last_label => Life::Short { first, last: at },
                _ => Life::Long,
            };
        }
    }
    lives
}

/// Renumbers the registers, and gives how many there are then.
pub fn share(code: &mut Code) -> usize {
    let lives = lives(code);
    let mut numbers: Vec<Option<Register>> = vec![None; lives.len()];
    let (mut count, mut free) = (0, Vec::new());
    let mut renumber = |register: &mut Register, free: &mut Vec<Register>| {
        *register = *numbers[*register].get_or_insert_with(|| {
            let shared = if lives[*register] == Life::Long { None } else { free.pop() };
            shared.unwrap_or_else(|| {
                count += 1;
                count - 1
            })
        });
    };
    renumber(&mut { Instruction::UNUSED }, &mut free);
    code.presets.values_mut().for_each(|register| renumber(register, &mut free));
    for (at, Instruction { guard, to, from, .. }) in code.instructions.iter_mut().enumerate() {
        let mut ended = Vec::new();
        for register in from.iter_mut().chain(guard.as_mut().map(|(predicate, _)| predicate)).chain(to) {
            let ends_here = matches!(lives[*register], Life::Short { last, .. } if last == at);
            renumber(register, &mut free);
            if ends_here && !ended.contains(register) {
                ended.push(*register);
            }
        }
        free.append(&mut ended);
    }
    count
}
