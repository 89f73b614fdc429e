//! Compiled kernels as a back end presents them, and the launches that they take.

use super::memory::Handle;
use crate::{Error, ErrorKind, Result};
use tune_core::call;
use tune_core::signature::{Parameter, Signature};

/// Compiled kernels, tied to the stream that compiled them.
pub trait Program: Send {
    /// What a kernel allows; `None` if the program does not have it.
    fn limits(&self, kernel: usize) -> Option<&Limits>;

    /// What is known of a kernel's parameters.
    fn signature(&self, kernel: usize) -> Signature {
        let Some(limits) = self.limits(kernel) else { return Signature::Absent };
        limits.parameters.clone().map_or(Signature::Unknown, Signature::Known)
    }

    /// What [`Stream::load`](super::Stream::load) takes, if only the driver can make that. Where [`Info::compiles_at_launch`](super::Info::compiles_at_launch), it has
    /// machine code only for the launches made so far.
    fn binary(&self) -> Option<Vec<u8>> {
        None
    }

    /// Checks, without enqueuing, whatever else [`launch`](Program::launch) would refuse.
    fn check(&self, _kernel: usize, _dispatch: &Dispatch) -> Result<()> {
        Ok(())
    }

    /// Whether the device can run all of a cooperative launch's groups at once. It has passed the other checks.
    fn residency(&self, _kernel: usize, _dispatch: &Dispatch) -> Result<Residency> {
        Err(no_cooperative_launches())
    }

    /// Enqueues a kernel that [`limits`](Program::limits) knows, with a geometry that is within them and not empty.
    ///
    /// # Safety
    /// The operands have the kernel's types and it stays inside their bounds; handles are as for [`Stream`](super::Stream).
    unsafe fn launch(&mut self, kernel: usize, dispatch: &Dispatch) -> Result<()>;
}

/// The groups of a cooperative launch.
#[derive(Clone, Copy, Debug)]
pub struct Residency {
    /// How many it has.
    pub groups: usize,
    /// How many of their kind the device holds at once.
    pub most: usize,
}

/// The error of a device that has no cooperative launches.
pub fn no_cooperative_launches() -> Error {
    let cure = "split the kernel into launches where its groups wait for each other";
    Error::new(ErrorKind::NoDevice, format_args!("this device has no cooperative launches\nhelp: {cure}"))
}

/// What one compiled kernel allows.
#[derive(Clone, Debug)]
pub struct Limits {
    /// The most work-items in a group.
    pub max_group_size: usize,
    /// The only size of group that it takes, if it names one.
    pub required_group: Option<[usize; 3]>,
    /// The local memory that it declares, in bytes.
    pub local_memory: usize,
    /// Its parameters, if the back end can count them. On OpenCL `shared` goes to the last.
    pub parameters: Option<Vec<Parameter>>,
}

/// A buffer inside a plan, with its memory.
pub type Slot = call::Slot<Handle>;

/// A kernel's argument, with its memory.
pub type Operand<'a> = call::Operand<Handle, &'a [u8]>;

/// A checked launch.
#[derive(Debug)]
pub struct Dispatch<'a> {
    /// The kernel's arguments.
    pub operands: &'a [Operand<'a>],
    /// How many of the three sides are in use. The rest are 1.
    pub dimensions: usize,
    /// Work-items along each side, a multiple of `local`.
    pub global: [usize; 3],
    /// The size of a group. Without it the back end chooses one that divides `global`.
    pub local: Option<[usize; 3]>,
    /// Bytes of local memory given at launch.
    pub shared: Option<usize>,
    /// Whether all of its groups must run at once.
    pub is_cooperative: bool,
    /// CUDA `__constant__` symbols, and the buffers to set them from.
    pub symbols: &'a [(&'a str, Slot)],
}

/// Each piece of a launch's local memory begins at a multiple of this, which is the most that a GPU loads at once.
pub const LOCAL_ALIGNMENT: usize = 16;

impl Dispatch<'_> {
    /// The bytes in each piece of local memory that the launch gives: the arguments in order, and then `shared`.
    #[inline]
    pub fn local_sizes(&self) -> impl Iterator<Item = usize> {
        let size = |operand: &Operand| if let Operand::Local(bytes) = operand { Some(*bytes as usize) } else { None };
        self.operands.iter().filter_map(size).chain(self.shared)
    }

    /// The bytes that those take together.
    #[inline]
    pub fn local_bytes(&self) -> usize {
        let aligned = |end: usize| end.checked_next_multiple_of(LOCAL_ALIGNMENT).unwrap_or(usize::MAX);
        self.local_sizes().fold(0, |end, bytes| aligned(end).saturating_add(bytes))
    }
}
