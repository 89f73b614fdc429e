//! Runs one block: its warps in turn, and the barriers between them.

use super::code::{Barrier, Operation, Preset, Reduction};
use super::lanes::{WARP, holding};
use super::launch::Launch;
use super::memory::{FRESH, Memory, SHARED_START};
use super::spaces::Spaces;
use super::warp::{Fault, Warp};
use crate::error::{Error, Result, Status};

const BARRIERS: usize = 16;
/// What it takes to start a block.
const START_CYCLES: u64 = 20;

/// The warps that have come to one barrier, as masks.
#[derive(Clone, Copy, Default)]
struct Arrivals {
    arrived: u32,
    waiting: u32,
    /// How many it takes, or 0 for all that have not exited.
    needed: u32,
}

/// A multiprocessor's room for one block, which it uses again for the next.
pub struct Block<'a> {
    launch: &'a Launch,
    id: [u32; 3],
    warps: Vec<Warp>,
    shared: Vec<u8>,
    local: Vec<u8>,
    barriers: [Arrivals; BARRIERS],
    /// Whether the last warp goes first. Blocks differ in this, so that a kernel can count on neither order.
    is_reversed: bool,
    /// The address at which a cooperative grid meets, and whether the block waited there in its last turn.
    meeting: u64,
    pub has_polled: bool,
    /// The cycles of all the blocks that have run here.
    pub clock: u64,
}

impl<'a> Block<'a> {
    pub fn new(launch: &'a Launch, multiprocessor: usize, meeting: u64) -> Self {
        let (kernel, warps) = (&launch.kernel, launch.threads().div_ceil(WARP));
        let new_warp = |warp: usize| {
            let mut new = Warp::default();
            new.registers = vec![[u64::from_ne_bytes([FRESH; 8]); WARP]; kernel.registers];
            for &(register, preset) in &kernel.presets {
                new.registers[register] = std::array::from_fn(|lane| match preset {
                    Preset::Constant(value) => value,
                    Preset::Thread(side) => position(launch.block, (warp * WARP + lane) as u64)[side].into(),
                    Preset::Block(_) => 0,
                    Preset::BlockSize(side) => launch.block[side].into(),
                    Preset::GridSize(side) => launch.grid[side].into(),
                    Preset::Lane => lane as u64,
                    Preset::Warp => warp as u64,
                    Preset::Multiprocessor => multiprocessor as u64,
                    Preset::DynamicSharedStart => SHARED_START + kernel.shared_bytes as u64,
                    Preset::DynamicSharedBytes => launch.dynamic_shared as u64,
                    Preset::Meeting(bit) => ((meeting >> bit) as u32).into(),
                });
            }
            new
        };
        Self {
            launch,
            id: [0; 3],
            warps: (0..warps).map(new_warp).collect(),
            shared: vec![0; kernel.shared_bytes + launch.dynamic_shared],
            local: vec![0; warps * WARP * kernel.local_bytes],
            barriers: Default::default(),
            is_reversed: false,
            meeting,
            has_polled: false,
            clock: 0,
        }
    }

    /// Becomes the block with this place in the grid's order.
    pub fn start(&mut self, index: u64) {
        (self.id, self.is_reversed) = (position(self.launch.grid, index), index.is_multiple_of(2));
        self.barriers = Default::default();
        self.shared.fill(FRESH);
        self.local.fill(FRESH);
        self.clock += START_CYCLES;
        for (number, warp) in self.warps.iter_mut().enumerate() {
            warp.start(WARP.min(self.launch.threads() - number * WARP));
        }
        for &(register, preset) in &self.launch.kernel.presets {
            if let Preset::Block(side) = preset {
                self.warps.iter_mut().for_each(|warp| warp.registers[register] = [self.id[side].into(); WARP]);
            }
        }
    }

    pub fn is_running(&self) -> bool {
        self.warps.iter().any(|warp| warp.alive != 0)
    }

    /// Gives each warp that is not waiting a turn.
    pub fn take_turn(&mut self, global: &mut Memory, parameters: &mut [u8]) -> Result<()> {
        let (kernel, count) = (&*self.launch.kernel, self.warps.len());
        self.has_polled = false;
        for turn in 0..count {
            let number = if self.is_reversed { count - 1 - turn } else { turn };
            if !self.warps[number].is_ready() {
                continue;
            }
            let local = &mut self.local[number * WARP * kernel.local_bytes..][..WARP * kernel.local_bytes];
            let mut spaces = Spaces {
                global,
                parameters,
                shared: &mut self.shared,
                local,
                meeting: self.meeting,
                has_polled: false,
            };
            let outcome = self.warps[number].take_turn(kernel, &mut spaces, &mut self.clock);
            self.has_polled |= spaces.has_polled;
            outcome.map_err(|fault| self.locate(number, *fault))?;
            self.arrive(number)?;
        }
        (0..BARRIERS).for_each(|barrier| self.release(barrier));
        if self.warps.iter().any(Warp::is_ready) {
            return Ok(());
        }
        match self.warps.iter().position(|warp| warp.alive != 0) {
            Some(stuck) => Err(self.at_barrier(stuck, "a block waits for ever at a barrier")),
            None => Ok(()),
        }
    }

    /// Counts a warp at its barrier, if all of its lanes have come to one.
    fn arrive(&mut self, number: usize) -> Result<()> {
        let (warp, code) = (&self.warps[number], &self.launch.kernel.code);
        let mut asked = warp.at_barrier.iter().map(|path| {
            let (instruction, lane) = (&code[path.at], path.mask.trailing_zeros() as usize);
            let [barrier, threads] = [0, 1].map(|operand| warp.registers[instruction.from[operand]][lane] as u32);
            (barrier as usize, threads, !matches!(instruction.operation, Operation::Barrier(Barrier::Arrive)))
        });
        let Some(first @ (barrier, threads, waits)) = asked.next().filter(|_| !warp.is_ready()) else { return Ok(()) };
        if barrier >= BARRIERS || !threads.is_multiple_of(WARP as u32) || asked.any(|other| other != first) {
            return Err(self.at_barrier(number, "a warp's lanes name different barriers, or one that cannot be"));
        }
        let arrivals = &mut self.barriers[barrier];
        arrivals.arrived |= 1 << number;
        arrivals.waiting |= u32::from(waits) << number;
        arrivals.needed = threads / WARP as u32;
        if !waits {
            self.warps[number].leave_barrier();
        }
        // A barrier for some of the warps may be used again by others within this turn.
        if threads != 0 {
            self.release(barrier);
        }
        Ok(())
    }

    /// Lets the warps at a barrier go on, if enough have come.
    fn release(&mut self, barrier: usize) {
        let Arrivals { arrived, waiting, needed } = self.barriers[barrier];
        let has_come = |(number, warp): (usize, &Warp)| warp.alive == 0 || arrived >> number & 1 == 1;
        let is_full = || (needed != 0 && arrived.count_ones() >= needed) || self.warps.iter().enumerate().all(has_come);
        if arrived == 0 || !is_full() {
            return;
        }
        self.barriers[barrier] = Arrivals::default();
        let code = &self.launch.kernel.code;
        let waiting = || super::lanes::each(waiting);
        let (mut threads, mut agreeing) = (0, 0);
        for warp in waiting().map(|number| &self.warps[number]) {
            threads += warp.alive.count_ones();
            for path in &warp.at_barrier {
                agreeing += (holding(&warp.registers[code[path.at].from[2]]) & path.mask).count_ones();
            }
        }
        for number in waiting() {
            let warp = &mut self.warps[number];
            for position in 0..warp.at_barrier.len() {
                let path = warp.at_barrier[position];
                let result = match code[path.at].operation {
                    Operation::Barrier(Barrier::Reduce(Reduction::Count)) => agreeing.into(),
                    Operation::Barrier(Barrier::Reduce(Reduction::All)) => (agreeing == threads).into(),
                    Operation::Barrier(Barrier::Reduce(Reduction::Any)) => (agreeing != 0).into(),
                    _ => continue,
                };
                warp.write(code[path.at].to[0], path.mask, &[result; WARP]);
            }
            warp.leave_barrier();
        }
    }

    fn at_barrier(&self, number: usize, cause: &str) -> Error {
        let path = self.warps[number].at_barrier[0];
        let (lane, line) = (path.mask.trailing_zeros() as usize, self.launch.kernel.code[path.at].line);
        self.locate(number, Fault { error: Status::LaunchFailed.because(cause), lane, line })
    }

    fn locate(&self, warp: usize, Fault { error, lane, line }: Fault) -> Error {
        let (thread, block) = (position(self.launch.block, (warp * WARP + lane) as u64), self.id);
        let name = &self.launch.kernel.name;
        error.at(format_args!("in thread {thread:?} of block {block:?} of `{name}`, at line {line} of the PTX"))
    }
}

/// The coordinates of the thread or block with this index, where x changes fastest.
fn position(sides: [u32; 3], index: u64) -> [u32; 3] {
    let [x, y, _] = sides.map(u64::from);
    [index % x, index / x % y, index / x / y].map(|coordinate| coordinate as u32)
}
