//! Runs one warp, whose lanes may part at a branch and meet again.
//!
//! The lanes that are furthest behind go first, which brings them together again where a GPU would. As on every GPU
//! since Volta, lanes that have parted all make progress, and a collective waits for the lanes that it names.

use super::access::Transfer;
use super::code::{Collective, Instruction, Kernel, Operation, Preset};
use super::lanes::{Lanes, WARP, each, holding};
use super::spaces::Spaces;
use super::{collective, print};
use crate::error::{Error, Status};

/// The cycles for which a warp runs before the next has a turn, unless it must wait sooner.
const TURN: u64 = 20_000;

/// Lanes that are at one instruction.
#[derive(Clone, Copy)]
pub struct Path {
    pub at: usize,
    pub mask: u32,
}

/// Why a thread faulted, with its lane and the line in the PTX.
pub struct Fault {
    pub error: Error,
    pub lane: usize,
    pub line: usize,
}

type Result<T> = std::result::Result<T, Box<Fault>>;

#[cold]
fn fault(instruction: &Instruction, lane: usize, error: Error) -> Box<Fault> {
    Box::new(Fault { error, lane, line: instruction.line })
}

fn first(mask: u32) -> usize {
    mask.trailing_zeros() as usize
}

#[derive(Default)]
pub struct Warp {
    pub registers: Vec<Lanes>,
    /// The lanes that have not exited.
    pub alive: u32,
    /// Each live lane is in one of these three lists.
    ready: Vec<Path>,
    at_collective: Vec<Path>,
    pub at_barrier: Vec<Path>,
    /// The turns that it has used up without coming to a stop.
    full_turns: usize,
}

impl Warp {
    pub fn start(&mut self, lanes: usize) {
        (self.alive, self.full_turns) = (u32::MAX >> (WARP - lanes), 0);
        self.make_ready(0, self.alive);
    }

    pub fn is_ready(&self) -> bool {
        !self.ready.is_empty()
    }

    pub fn leave_barrier(&mut self) {
        while let Some(Path { at, mask }) = self.at_barrier.pop() {
            self.make_ready(at + 1, mask);
        }
    }

    /// Keeps `ready` with the path that is furthest behind last, and joins paths that meet.
    fn make_ready(&mut self, at: usize, mask: u32) {
        match self.ready.binary_search_by(|path| at.cmp(&path.at)) {
            _ if mask == 0 => {}
            Ok(same) => self.ready[same].mask |= mask,
            Err(position) => self.ready.insert(position, Path { at, mask }),
        }
    }

    /// Runs until the turn is over, or all lanes have exited or are at a barrier. `clock` is the block's.
    pub fn take_turn(&mut self, kernel: &Kernel, spaces: &mut Spaces, clock: &mut u64) -> Result<()> {
        let end = *clock + TURN;
        while let Some(path) = self.ready.pop() {
            self.follow(path, kernel, spaces, clock)?;
            self.complete_collectives(kernel)?;
            // Only another block can end its wait.
            if spaces.has_polled && self.is_ready() {
                return Ok(());
            }
            if *clock >= end && self.is_ready() {
                // Those behind may be spinning on a lock that others hold, so each path in turn gets a little further.
                self.full_turns += 1;
                let path = self.ready.remove(self.full_turns % self.ready.len());
                self.follow(path, kernel, spaces, clock)?;
                self.complete_collectives(kernel)?;
                if self.is_ready() {
                    return Ok(());
                }
            }
        }
        let Some(stuck) = self.at_collective.first() else { return Ok(()) };
        let error = Status::LaunchFailed.because("a warp waits for ever for lanes that its mask names");
        Err(fault(&kernel.code[stuck.at], first(stuck.mask), error))
    }

    /// Runs a path up to a branch that it takes, a wait, or the next path.
    fn follow(&mut self, path: Path, kernel: &Kernel, spaces: &mut Spaces, clock: &mut u64) -> Result<()> {
        let Path { mut at, mask: present } = path;
        let meeting = self.ready.iter().rfind(|path| path.at > at).map_or(usize::MAX, |path| path.at);
        while at != meeting {
            let instruction = &kernel.code[at];
            *clock += u64::from(instruction.cycles);
            let mask = match instruction.guard {
                Some((predicate, true)) => present & holding(&self.registers[predicate]),
                Some((predicate, false)) => present & !holding(&self.registers[predicate]),
                None => present,
            };
            at += 1;
            if mask != 0 && self.execute(Path { at: at - 1, mask }, kernel, spaces, clock)? == Flow::Left {
                self.make_ready(at, present & !mask);
                return Ok(());
            }
        }
        self.make_ready(at, present);
        Ok(())
    }

    #[inline(always)]
    fn execute(&mut self, path: Path, kernel: &Kernel, spaces: &mut Spaces, clock: &mut u64) -> Result<Flow> {
        let (instruction, mask) = (&kernel.code[path.at], path.mask);
        let Instruction { operation, to, from, .. } = instruction;
        let in_lane = |(lane, error)| fault(instruction, lane, error);
        let transfer = Transfer { spaces, registers: &mut self.registers, instruction, mask };
        match operation {
            Operation::Compute(function) => {
                let results = function(&self.registers[from[0]], &self.registers[from[1]], &self.registers[from[2]]);
                self.write(to[0], mask, &results);
            }
            Operation::Load(access) => *clock += transfer.load(*access).map_err(in_lane)?,
            Operation::Store(access) => *clock += transfer.store(*access).map_err(in_lane)?,
            Operation::Atomic(access, function) => *clock += transfer.atomic(*access, function).map_err(in_lane)?,
            Operation::ActiveMask => self.write(to[0], mask, &[mask.into(); WARP]),
            Operation::Clock => self.write(to[0], mask, &[*clock; WARP]),
            Operation::Print => {
                for lane in each(mask) {
                    let count =
                        print::print(spaces, lane, self.registers[from[0]][lane], self.registers[from[1]][lane]);
                    self.registers[to[0]][lane] = count.map_err(|error| in_lane((lane, error)))?;
                }
            }
            _ => return self.leave(path, kernel, spaces).map(|()| Flow::Left),
        }
        Ok(Flow::Onward)
    }

    /// Carries out an instruction after which the lanes do not simply go on to the next.
    fn leave(&mut self, path: Path, kernel: &Kernel, spaces: &mut Spaces) -> Result<()> {
        let (instruction, lane) = (&kernel.code[path.at], first(path.mask));
        let fail = |error| fault(instruction, lane, error);
        match &instruction.operation {
            Operation::Branch(label) => self.make_ready(kernel.labels[*label], path.mask),
            Operation::Switch(labels) => {
                for lane in each(path.mask) {
                    let label = labels.get(self.registers[instruction.from[0]][lane] as u32 as usize);
                    let label =
                        label.ok_or_else(|| fail(Status::IllegalInstruction.because("a jump has no target")))?;
                    self.make_ready(kernel.labels[*label], 1 << lane);
                }
            }
            Operation::Exit => self.alive &= !path.mask,
            Operation::Barrier(_) => self.at_barrier.push(path),
            Operation::Collective(_) => self.at_collective.push(path),
            Operation::FailAssertion => {
                let [condition, file, line] = [0, 1, 2].map(|operand| self.registers[instruction.from[operand]][lane]);
                let [condition, file] = [condition, file].map(|text| print::string(spaces, lane, text).map_err(fail));
                let cause = format!("{}:{}: assertion `{}` failed", file?, line as u32, condition?);
                return Err(fail(Status::Assert.because(cause)));
            }
            _ => {
                let is_unmet =
                    spaces.meeting == 0 && kernel.presets.iter().any(|(_, it)| matches!(it, Preset::Meeting(_)));
                let hint =
                    if is_unmet { ", as it does in a grid's `sync` unless the launch is cooperative" } else { "" };
                return Err(fail(Status::LaunchFailed.because(format_args!("a thread ran `trap`{hint}"))));
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub fn write(&mut self, register: usize, mask: u32, values: &Lanes) {
        let register = &mut self.registers[register];
        if mask == self.alive {
            *register = *values;
        } else {
            each(mask).for_each(|lane| register[lane] = values[lane]);
        }
    }

    /// Carries out each collective for which all the lanes that it names have come. They may be at different
    /// instructions of the same kind.
    fn complete_collectives(&mut self, kernel: &Kernel) -> Result<()> {
        if self.at_collective.is_empty() {
            return Ok(());
        }
        let (mut waiting, mut places, mut wants) = (0, [0; WARP], [None; WARP]);
        let mut operands = [[0; WARP]; 3];
        for path in &self.at_collective {
            let instruction = &kernel.code[path.at];
            let Operation::Collective(kind) = instruction.operation else { continue };
            waiting |= path.mask;
            for lane in each(path.mask) {
                let members = self.registers[instruction.from[0]][lane] as u32;
                if members >> lane & 1 == 0 {
                    let error =
                        Status::IllegalInstruction.because(format_args!("the mask {members:#x} lacks its own lane"));
                    return Err(fault(instruction, lane, error));
                }
                (places[lane], wants[lane]) = (path.at, Some((kind, members & self.alive)));
                (0..3)
                    .for_each(|operand| operands[operand][lane] = self.registers[instruction.from[1 + operand]][lane]);
            }
        }
        let mut done = 0;
        for leader in each(waiting) {
            let want: Option<(Collective, u32)> = wants[leader].filter(|(_, group)| first(*group) == leader);
            let Some((kind, group)) = want.filter(|(_, group)| each(*group).all(|lane| wants[lane] == want)) else {
                continue;
            };
            done |= group;
            for lane in each(group) {
                let results = collective::results(kind, group, lane, &operands);
                kernel.code[places[lane]].to.iter().zip(results).for_each(|(to, it)| self.registers[*to][lane] = it);
            }
        }
        for Path { at, mask } in std::mem::take(&mut self.at_collective) {
            self.make_ready(at + 1, mask & done);
            self.at_collective.extend((mask & !done != 0).then_some(Path { at, mask: mask & !done }));
        }
        Ok(())
    }
}

#[derive(PartialEq, Eq)]
enum Flow {
    /// The lanes go on to the next instruction.
    Onward,
    /// The lanes have gone elsewhere, wait, or have exited.
    Left,
}
