//! One case's buffers in a worker: what they hold before a run, and what they should hold after.

use super::allocator::Allocator;
use super::compare::Unwritten;
use super::expected::Expected;
use super::guards::{GUARD, GuardNumbers, first_difference};
use super::storage::Storage;
use crate::bytes::Bytes;
use crate::outcome::{Mismatch, Rejection};
use crate::plane::Plane;
use crate::poison::Poison;
use crate::problem::{BufferLayout, Scratch};
use crate::protocol::{Comparison, Trouble};
use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;
use tune_core::tuning::{Access, Fault, MOST_BUFFER_BYTES};
use tune_runtime::driver::{Handle, Memory, Stream, is_out_of_memory};

/// Added to a scratch buffer's position, to seed guard zones unlike any argument's.
const SCRATCH_SEEDS: u64 = 1000;
/// A buffer is kept twice on the device only if that has room for this many of it. Later cases need memory too.
const SAVED_BUFFERS_IN_MEMORY: u64 = 16;

pub struct CaseBuffers {
    arguments: Vec<ArgumentBuffer>,
    scratch: Vec<Storage>,
    expected: Option<Expected>,
    is_probe: bool,
    guards: GuardNumbers,
    /// Whether a kernel may have run since the guard zones were last seen to be whole.
    is_unchecked: bool,
    /// The inputs of each packing by its key, with their positions. Under the key in use are the plain ones instead.
    set_aside: BTreeMap<String, Vec<(usize, ArgumentBuffer)>>,
    /// The key of the packing that `arguments` has now, and of the one that the last run had.
    packing: String,
    last_packing: String,
}

struct ArgumentBuffer {
    layout: BufferLayout,
    memory: Storage,
    /// Empty for a buffer that is only written, which holds the poison instead.
    initial: Arc<Bytes>,
    /// A copy of `initial` on the device.
    saved: Option<Box<dyn Memory>>,
    /// What it held after the last run that was read back.
    seen: Bytes,
}

/// A failure of the driver after a launch is how a GPU reports a bad access.
pub fn crashed(error: tune_runtime::Error) -> Trouble {
    driver_failure(Fault::Crash, error)
}

/// A failure that is the program's `fault`, unless the machine lacks memory.
pub fn driver_failure(fault: Fault, error: tune_runtime::Error) -> Trouble {
    if is_out_of_memory(&error) { Trouble::Disturbed(error.to_string()) } else { rejected(fault, error) }
}

pub fn unable(cause: impl Display) -> Trouble {
    Trouble::Unable(cause.to_string())
}

pub fn rejected(fault: Fault, detail: impl Display) -> Trouble {
    Trouble::Rejected(Rejection::new(fault, detail))
}

impl ArgumentBuffer {
    fn fill(&mut self, stream: &dyn Stream, poison: Poison, is_probe: bool) -> tune_runtime::Result<()> {
        if self.layout.fields.is_empty() {
            return self.memory.fill(stream, poison.bits(self.layout.number, is_probe));
        }
        self.memory.write(stream, poison.contents(&self.layout, is_probe).bytes())
    }

    /// Copies `initial` to the device, if it has at most `most_bytes` and there is room for it.
    fn save(&mut self, stream: &dyn Stream, most_bytes: u64) -> tune_runtime::Result<()> {
        let bytes = self.layout.bytes();
        if self.saved.is_some() || !(1..=most_bytes).contains(&(bytes as u64)) {
            return Ok(());
        }
        // A copy on the device leaves the guard zones as they are, and the first write completes those.
        self.restore(stream)?;
        let Ok(saved) = stream.allocate(bytes) else { return Ok(()) };
        // SAFETY: the memory was just made by this stream, and holds this many bytes.
        unsafe { stream.write(saved.handle(), 0, &self.initial.bytes()[..bytes]) }?;
        self.saved = Some(saved);
        Ok(())
    }

    fn restore(&mut self, stream: &dyn Stream) -> tune_runtime::Result<()> {
        let Some(saved) = &self.saved else { return self.memory.write(stream, self.initial.bytes()) };
        let to = (self.memory.handle(), self.memory.placement.start());
        // SAFETY: they are separate memories of this stream's, and each holds this many bytes.
        unsafe { stream.copy(to, (saved.handle(), 0), self.layout.bytes()) }
    }

    /// The position of the first number that a run changed.
    fn first_change(&self) -> Option<usize> {
        let (before, now) = (self.initial.bytes(), self.seen.bytes());
        (before != now).then(|| first_difference(&before[..now.len()], now) / self.layout.number.size())
    }
}

impl CaseBuffers {
    pub fn allocate(
        stream: &dyn Stream,
        allocator: &mut Allocator,
        layouts: Vec<BufferLayout>,
        is_probe: bool,
        guards: GuardNumbers,
    ) -> Result<Self, Trouble> {
        let mut arguments = Vec::new();
        for (layout, seed) in layouts.into_iter().zip(0..) {
            arguments.push(ArgumentBuffer {
                memory: allocator.argument(stream, &layout, guards, seed, is_probe).map_err(unable)?,
                initial: Arc::default(),
                saved: None,
                seen: Bytes::zeroed(layout.bytes()),
                layout,
            });
        }
        let (scratch, set_aside, packing, last_packing) = Default::default();
        let (expected, is_unchecked) = (None, false);
        Ok(Self { arguments, scratch, expected, is_probe, guards, is_unchecked, set_aside, packing, last_packing })
    }

    /// Gives its memory to later cases, unless they could then be blamed for a write that nobody saw.
    pub fn recycle(self, allocator: &mut Allocator) {
        if !self.is_unchecked {
            let set_aside = self.set_aside.into_values().flatten().map(|(_, argument)| argument);
            let arguments = self.arguments.into_iter().chain(set_aside).map(|argument| argument.memory);
            arguments.chain(self.scratch).for_each(|memory| allocator.recycle(memory));
        }
    }

    /// Takes what each buffer holds before a run.
    pub fn load(&mut self, stream: &dyn Stream, contents: Vec<Arc<Bytes>>) -> Result<(), Trouble> {
        self.use_packed(String::new());
        self.set_aside.clear();
        for (argument, initial) in self.arguments.iter_mut().zip(contents) {
            if argument.layout.access == Access::In {
                argument.memory.write(stream, initial.bytes()).map_err(unable)?;
            }
            argument.initial = initial;
            argument.saved = None;
        }
        Ok(())
    }

    /// Takes the inputs of one packing, each with its position, and sets them aside under its `key`.
    pub fn add_packed(
        &mut self,
        stream: &dyn Stream,
        allocator: &mut Allocator,
        key: String,
        packed: impl Iterator<Item = (usize, Arc<Bytes>)>,
    ) -> Result<(), Trouble> {
        let mut inputs = Vec::new();
        for (at, initial) in packed {
            let layout = self.arguments[at].layout.resized(initial.bytes().len());
            let memory = allocator.argument(stream, &layout, self.guards, at as u64, self.is_probe);
            // As with scratch memory, another program may be what leaves no room.
            let mut memory = memory.map_err(|cause| Trouble::Disturbed(cause.to_string()))?;
            memory.write(stream, initial.bytes()).map_err(unable)?;
            inputs.push((
                at,
                ArgumentBuffer { memory, initial, saved: None, seen: Bytes::zeroed(layout.bytes()), layout },
            ));
        }
        self.set_aside.insert(key, inputs);
        Ok(())
    }

    /// Has runs take the inputs of the packing with this `key`.
    pub fn use_packed(&mut self, key: String) {
        // The first exchange brings the plain inputs back.
        for key in [&self.packing, &key] {
            for (at, other) in self.set_aside.get_mut(key).into_iter().flatten() {
                std::mem::swap(&mut self.arguments[*at], other);
                // Fresh zeros take no memory until they are written.
                other.seen = Bytes::zeroed(other.layout.bytes());
            }
        }
        self.packing = key;
    }

    /// Frees the inputs of a packing that is not in use.
    pub fn drop_packed(&mut self, key: &str) {
        self.set_aside.remove(key);
    }

    /// Whether the next run takes its inputs from other memory than the last one did.
    pub fn has_changed_inputs(&self) -> bool {
        self.packing != self.last_packing
    }

    /// Takes what each written buffer should hold after a run, and how each of their planes is compared.
    pub fn expect(&mut self, outputs: Vec<Arc<Bytes>>, comparisons: &[Comparison]) {
        let written: Vec<_> = self.written().map(|argument| &argument.layout).collect();
        self.expected = Some(Expected::new(outputs, &written, comparisons));
    }

    /// Takes the slack of each number in the written buffers' planes.
    pub fn add_slack(&mut self, slack: Vec<Arc<Bytes>>) {
        if let Some(expected) = &mut self.expected {
            expected.add_slack(slack);
        }
    }

    pub fn is_probe(&self) -> bool {
        self.is_probe
    }

    /// The images that a run may write.
    pub fn written_images(&self) -> impl Iterator<Item = &BufferLayout> {
        self.written().map(|argument| &argument.layout).filter(|layout| layout.image.is_some())
    }

    fn written(&self) -> impl Iterator<Item = &ArgumentBuffer> {
        self.arguments.iter().filter(|argument| argument.layout.is_written())
    }

    /// For each written buffer, what marks it as unwritten if it is only written. Sorting would scatter a mark other than
    /// the usual.
    fn poisons(&self, asked: Poison) -> Vec<Option<Poison>> {
        let poison = |(at, argument): (usize, &ArgumentBuffer)| {
            let is_unordered = self.expected.as_ref().is_some_and(|expected| expected.is_unordered(at));
            (argument.layout.access == Access::Out).then_some(if is_unordered { Poison::Usual } else { asked })
        };
        self.written().enumerate().map(poison).collect()
    }

    /// Whether a run changes what the next one reads.
    pub fn is_in_place(&self) -> bool {
        self.arguments.iter().any(|argument| argument.layout.access == Access::InOut)
    }

    /// Drops the uncached buffers from a CPU's caches. Gives whether that could be done.
    pub fn evict_uncached(&self) -> bool {
        let mut uncached = self.arguments.iter().filter(|argument| argument.layout.is_uncached);
        uncached.all(|argument| argument.memory.host().is_some_and(|host| host.evict()))
    }

    /// Whether any buffer is to be timed as if it came from memory.
    pub fn has_uncached(&self) -> bool {
        self.arguments.iter().any(|argument| argument.layout.is_uncached)
    }

    /// The memory for each of a call's buffers, which is about to run.
    pub fn memory(
        &mut self,
        stream: &dyn Stream,
        allocator: &mut Allocator,
        needed: &[Scratch],
    ) -> Result<Vec<Handle>, Trouble> {
        let bytes: u128 = needed.iter().map(|scratch| scratch.bytes as u128 + 3 * GUARD as u128).sum();
        if bytes > MOST_BUFFER_BYTES.into() {
            let limit = MOST_BUFFER_BYTES >> 30;
            return Err(rejected(Fault::Limit, format_args!("its scratch buffers pass the limit of {limit} GiB")));
        }
        let is_same = |(have, need): &(&Storage, &Scratch)| have.number == need.number && have.bytes == need.bytes;
        let reusable = self.scratch.iter().zip(needed).take_while(is_same).count();
        let unfit = self.scratch.drain(reusable..).filter(|_| !self.is_unchecked);
        unfit.for_each(|memory| allocator.recycle(memory));
        self.is_unchecked = true;
        self.last_packing.clone_from(&self.packing);
        for (scratch, seed) in needed.iter().zip(SCRATCH_SEEDS..).skip(reusable) {
            let memory = allocator.scratch(stream, *scratch, self.guards, seed);
            // Another program may hold the memory for a while, so this says nothing lasting about the configuration.
            self.scratch.push(memory.map_err(|cause| Trouble::Disturbed(cause.to_string()))?);
        }
        Ok(self.arguments.iter().map(|argument| &argument.memory).chain(&self.scratch).map(Storage::handle).collect())
    }

    /// Keeps a copy on the device of what [`restore`](Self::restore) puts back. On a GPU, an upload can take a hundred
    /// times as long as the launch that follows it.
    pub fn save(&mut self, stream: &dyn Stream, device_bytes: u64) -> tune_runtime::Result<()> {
        let mut in_place = self.arguments.iter_mut().filter(|argument| argument.layout.access == Access::InOut);
        in_place.try_for_each(|argument| argument.save(stream, device_bytes / SAVED_BUFFERS_IN_MEMORY))
    }

    /// Puts back what a run reads and changes.
    pub fn restore(&mut self, stream: &dyn Stream) -> tune_runtime::Result<()> {
        let mut in_place = self.arguments.iter_mut().filter(|argument| argument.layout.access == Access::InOut);
        in_place.try_for_each(|argument| argument.restore(stream))
    }

    /// Marks what a run must write before it reads, so that nothing an earlier one left can pass for its work.
    pub fn poison(&mut self, stream: &dyn Stream, poison: Poison) -> tune_runtime::Result<()> {
        let poisons = self.poisons(poison);
        for (argument, poison) in self.arguments.iter_mut().filter(|argument| argument.layout.is_written()).zip(poisons)
        {
            if let Some(poison) = poison {
                argument.fill(stream, poison, self.is_probe)?;
            }
        }
        self.scratch.iter_mut().try_for_each(|memory| memory.fill(stream, poison.bits(memory.number, false)))
    }

    /// Reads every buffer back, and checks that the run touched nothing that it should not.
    pub fn read_back(&mut self, stream: &dyn Stream, allocator: &mut Allocator) -> Result<(), Trouble> {
        let (mut stray, mut changed) = (None, None);
        for memory in &self.scratch {
            let written = memory.read_back(stream, &mut [], &mut allocator.staging).map_err(crashed)?;
            if let Some(at) = written {
                let len = memory.bytes / memory.number.size();
                stray.get_or_insert(format!("it writes number {at} of a scratch buffer of {len}"));
            }
        }
        for argument in &mut self.arguments {
            let written = argument.memory.read_back(stream, argument.seen.get_mut(), &mut allocator.staging);
            if let Some(at) = written.map_err(crashed)? {
                let layout = &argument.layout;
                stray.get_or_insert(format!("it writes {}, and the length is {}", layout.element(at), layout.len));
            }
            if argument.layout.access == Access::In
                && let Some(at) = argument.first_change()
            {
                changed.get_or_insert(format!("it changes {}, which is an input", argument.layout.element(at as i64)));
                argument.memory.write(stream, argument.initial.bytes()).map_err(crashed)?;
            }
        }
        self.is_unchecked = false;
        if let Some(detail) = stray {
            // The run may have written beyond the zones too.
            allocator.drop_spare();
            return Err(rejected(Fault::OutOfBounds, detail));
        }
        changed.map_or(Ok(()), |detail| Err(rejected(Fault::ChangedInput, detail)))
    }

    /// What was read back from the written buffers.
    pub fn outputs(&self) -> Vec<Arc<Bytes>> {
        self.written().map(|argument| Arc::new(argument.seen.clone())).collect()
    }

    /// How what was read back differs from the right output, if it does.
    pub fn mismatch(&mut self, poison: Poison) -> Result<Option<Mismatch>, Trouble> {
        let (poisons, is_probe) = (self.poisons(poison), self.is_probe);
        let marks = |buffer: usize, plane: &Plane| {
            let mark = |poison: Poison| plane.read_one(poison.bits(plane.field.number, is_probe));
            Some(Unwritten { in_want: mark(Poison::Usual), in_got: mark(poisons[buffer]?) })
        };
        let written = self.arguments.iter().filter(|argument| argument.layout.is_written());
        let got: Vec<&Bytes> = written.map(|argument| &argument.seen).collect();
        match &mut self.expected {
            Some(expected) => Ok(expected.mismatch(&got, &marks)),
            None => Err(unable("the right output is not known")),
        }
    }
}

#[cfg(all(test, feature = "opencl-dynamic"))]
mod tests {
    use super::*;
    use tune_core::Number;
    use tune_runtime::Device;
    use tune_runtime::driver::DeviceExt;

    #[test]
    fn a_saved_buffer_is_restored_from_the_device_until_other_contents_are_loaded() {
        let stream = &*Device::find("opencl").unwrap().adapter().open(false).unwrap();
        let number = Number::from_name("u32").unwrap();
        let whole = tune_core::Field { path: String::new(), number, lanes: None, offset: 0 };
        let layout = BufferLayout::new("y", vec![whole], 3, Access::InOut);
        let case = CaseBuffers::allocate(stream, &mut Allocator::new(false), vec![layout], false, GuardNumbers::Usual);
        let mut case = case.unwrap();
        let contents = |values: [u32; 3]| Arc::new(Bytes::copied(&values));
        let restored = |case: &mut CaseBuffers| {
            case.arguments[0].memory.write(stream, &[0; 12]).unwrap();
            case.restore(stream).unwrap();
            assert!(case.read_back(stream, &mut Allocator::new(false)).is_ok(), "the guard zones are whole");
            case.outputs()[0].get::<u32>().to_vec()
        };

        assert!(case.load(stream, vec![contents([1, 2, 3])]).is_ok());
        case.save(stream, 12 * SAVED_BUFFERS_IN_MEMORY - 1).unwrap();
        assert!(case.arguments[0].saved.is_none(), "the device is too small");
        case.save(stream, 12 * SAVED_BUFFERS_IN_MEMORY).unwrap();
        // An upload would now give other numbers.
        case.arguments[0].initial = contents([9; 3]);
        assert_eq!(restored(&mut case), [1, 2, 3]);

        assert!(case.load(stream, vec![contents([4, 5, 6])]).is_ok());
        assert_eq!(restored(&mut case), [4, 5, 6]);
    }

    #[test]
    fn only_an_uncached_buffer_on_a_cpu_lies_where_the_worker_can_evict_it() {
        let device = Device::find("opencl").unwrap();
        let (stream, is_cpu) = (&*device.adapter().open(false).unwrap(), device.kind() == tune_core::DeviceKind::Cpu);
        let layout = |is_uncached| {
            let whole = tune_core::Field { path: String::new(), number: Number::U8, lanes: None, offset: 0 };
            BufferLayout { is_uncached, ..BufferLayout::new("x", vec![whole], 3, Access::In) }
        };
        let (allocator, layouts) = (&mut Allocator::new(is_cpu), vec![layout(true), layout(false)]);
        let mut case = CaseBuffers::allocate(stream, allocator, layouts, false, GuardNumbers::Usual).unwrap();
        let contents = Arc::new(Bytes::copied(&[200u8, 201, 202]));
        case.load(stream, vec![contents; 2]).unwrap();
        let [uncached, other] = [0, 1].map(|at| case.arguments[at].memory.host());
        assert_eq!((uncached.is_some(), other.is_some()), (is_cpu, false));
        if let Some(host) = uncached {
            // SAFETY: the bytes are the buffer's, and no command is under way.
            let in_place = unsafe { host.address(GUARD).cast::<[u8; 3]>().read() };
            assert_eq!(in_place, [200, 201, 202], "the driver has no copy of its own, which would stay in the cache");
            assert!(case.evict_uncached() || !cfg!(target_arch = "x86_64"));
        }
        case.read_back(stream, allocator).expect("its contents and its guard zones are as they were");
    }
}
