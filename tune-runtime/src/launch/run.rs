//! Runs the steps of a plan: first dry, to check them all, and then on the device.
//! Generated code and the tuner both come through here, so what is timed is what ships.

use crate::backend::{Dispatch, Handle, Info, Limits, Memory, Operand, Program, Stream};
use crate::element::Bits;
use crate::{Backend, Error};
use std::fmt::{self, Write};

/// A buffer inside a plan.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Slot {
    /// Its memory.
    pub handle: Handle,
    /// The size that its `#[len]` or `scratch!` declares.
    pub bytes: usize,
}

/// A `launch!` with its expressions evaluated.
#[allow(missing_docs)]
pub struct Launch<'a> {
    pub kernel: usize,
    pub operands: &'a [Operand],
    pub extent: &'a [i64],
    pub in_groups: bool,
    pub local: Option<&'a [i64]>,
    pub shared: Option<i64>,
    pub symbols: &'a [(&'a str, Slot)],
}

/// Why a configuration cannot be used for a call.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Refusal {
    Overflow,
    Negative,
    EmptyGroup,
    Limit { what: &'static str, asked: usize, most: usize },
    RequiredGroup([usize; 3]),
    MissingKernel(usize),
    Parameters { kernel: usize, given: usize, taken: usize },
}

impl Refusal {
    /// The reason in words, given the names of the plan's kernels.
    pub fn describe(&self, kernels: &[impl fmt::Display]) -> String {
        match self {
            Self::Overflow => "an expression overflows, divides by zero or does not fit its type".into(),
            Self::Negative => "a size is negative".into(),
            Self::EmptyGroup => "`local` is zero".into(),
            Self::Limit { what, asked, most } => format!("it asks for {asked} {what}, and the limit is {most}"),
            Self::RequiredGroup(sides) => format!("the kernel requires groups of {sides:?}"),
            Self::MissingKernel(kernel) => format!("the source has no kernel `{}`", kernels[*kernel]),
            Self::Parameters { kernel, given, taken } => {
                format!("kernel `{}` takes {taken} arguments, and `launch!` gives it {given}", kernels[*kernel])
            }
        }
    }
}

/// Why a plan ended early.
#[derive(Debug)]
#[allow(missing_docs)]
pub enum Stop {
    Refused(Refusal),
    Failed(Error),
}

impl Stop {
    /// For an expression without a value.
    pub const OVERFLOW: Self = Self::Refused(Refusal::Overflow);
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

/// The memory of `scratch!` with its sizes, kept from call to call.
pub type Scratch = Vec<(Box<dyn Memory>, usize)>;

/// One pass over a plan.
pub struct Run<'a> {
    /// The device.
    pub device: &'a Info,
    mode: Mode<'a>,
}

enum Mode<'a> {
    Dry(Option<&'a dyn Program>),
    Live { stream: &'a dyn Stream, program: &'a mut dyn Program, scratch: &'a mut Scratch, used: usize },
}

impl<'a> Run<'a> {
    /// A pass that enqueues nothing. It checks the device's limits, and the kernels' if they are compiled.
    #[inline]
    pub fn dry(device: &'a Info, program: Option<&'a dyn Program>) -> Self {
        Self { device, mode: Mode::Dry(program) }
    }

    /// A pass that enqueues.
    ///
    /// # Safety
    /// The same steps have passed a dry run with this program. Every slot given to it is live memory of `stream`'s,
    /// distinct from the others if written, and each launch is sound as `launch!` demands.
    #[inline]
    pub unsafe fn live(
        device: &'a Info,
        stream: &'a dyn Stream,
        program: &'a mut dyn Program,
        scratch: &'a mut Scratch,
    ) -> Self {
        Self { device, mode: Mode::Live { stream, program, scratch, used: 0 } }
    }

    /// `scratch!`. New memory is zeroed; after that it holds what earlier calls left.
    pub fn scratch(&mut self, element_size: usize, len: i64) -> Result<Slot, Stop> {
        let bytes = size(len)?.checked_mul(element_size).ok_or(Refusal::Overflow)?;
        let Mode::Live { stream, scratch, used, .. } = &mut self.mode else {
            return Ok(Slot { handle: Handle::default(), bytes });
        };
        if scratch.get(*used).is_none_or(|(_, room)| *room < bytes) {
            let room = bytes.max(1).checked_next_multiple_of(8).ok_or(Refusal::Overflow)?;
            // Smaller pieces after this one are let go too; they are made again as they are needed.
            scratch.truncate(*used);
            let memory = stream.allocate(room)?;
            // SAFETY: the memory was just made on this stream, with this many bytes.
            unsafe { stream.fill(memory.handle(), room, Bits::new(&[0; 8])) }?;
            scratch.push((memory, room));
        }
        *used += 1;
        Ok(Slot { handle: scratch[*used - 1].0.handle(), bytes })
    }

    /// `fill!`.
    pub fn fill(&mut self, to: Slot, value: Bits) -> Result<(), Stop> {
        match &self.mode {
            // SAFETY: `live` was promised the slot, which holds whole numbers of the value's type.
            Mode::Live { stream, .. } if to.bytes > 0 => Ok(unsafe { stream.fill(to.handle, to.bytes, value) }?),
            _ => Ok(()),
        }
    }

    /// `copy!`, of as much as both declare.
    pub fn copy(&mut self, to: Slot, from: Slot) -> Result<(), Stop> {
        match (&self.mode, to.bytes.min(from.bytes)) {
            (Mode::Live { stream, .. }, bytes @ 1..) => {
                // SAFETY: `live` was promised both slots, and that one which is written is distinct.
                Ok(unsafe { stream.copy((to.handle, 0), (from.handle, 0), bytes) }?)
            }
            _ => Ok(()),
        }
    }

    /// `launch!`.
    #[inline]
    pub fn launch(&mut self, launch: &Launch) -> Result<(), Stop> {
        let Some(dispatch) = dispatch(launch)? else { return Ok(()) };
        match &mut self.mode {
            Mode::Dry(program) => {
                let limits =
                    program.map(|program| program.limits(launch.kernel).ok_or(Refusal::MissingKernel(launch.kernel)));
                Ok(check(self.device, launch.kernel, limits.transpose()?, &dispatch)?)
            }
            // SAFETY: `live` was promised that this launch is sound, and that it has passed the checks.
            Mode::Live { program, .. } => Ok(unsafe { program.launch(launch.kernel, &dispatch) }?),
        }
    }
}

#[inline]
fn size(value: i64) -> Result<usize, Refusal> {
    usize::try_from(value).map_err(|_| if value < 0 { Refusal::Negative } else { Refusal::Overflow })
}

/// The geometry of a launch; `None` if it is empty.
#[inline]
fn dispatch<'a>(launch: &Launch<'a>) -> Result<Option<Dispatch<'a>>, Refusal> {
    let (mut global, mut local) = ([1; 3], [1; 3]);
    for (side, extent) in launch.extent.iter().enumerate() {
        global[side] = size(*extent)?;
    }
    if global.contains(&0) {
        return Ok(None);
    }
    for (side, items) in launch.local.unwrap_or_default().iter().enumerate() {
        local[side] = Some(size(*items)?).filter(|items| *items > 0).ok_or(Refusal::EmptyGroup)?;
        let groups = if launch.in_groups { global[side] } else { global[side].div_ceil(local[side]) };
        global[side] = groups.checked_mul(local[side]).ok_or(Refusal::Overflow)?;
    }
    let (dimensions, shared) = (launch.extent.len(), launch.shared.map(size).transpose()?);
    let local = launch.local.map(|_| local);
    Ok(Some(Dispatch { operands: launch.operands, dimensions, global, local, shared, symbols: launch.symbols }))
}

#[inline]
fn check(device: &Info, kernel: usize, limits: Option<&Limits>, dispatch: &Dispatch) -> Result<(), Refusal> {
    let within = |what, asked, most| if asked <= most { Ok(()) } else { Err(Refusal::Limit { what, asked, most }) };
    if let Some(local) = dispatch.local {
        let most = limits.map_or(usize::MAX, |limits| limits.max_group_size).min(device.max_group_size);
        within("work-items in a group", local[0].saturating_mul(local[1]).saturating_mul(local[2]), most)?;
        for (side, items) in local.into_iter().enumerate() {
            within("work-items along a side of a group", items, device.max_group_sides[side])?;
            if dispatch.global[side] > device.max_groups[side] {
                within("groups along a side", dispatch.global[side] / items, device.max_groups[side])?;
            }
        }
        if let Some(required) = limits.and_then(|limits| limits.required_group).filter(|required| *required != local) {
            return Err(Refusal::RequiredGroup(required));
        }
    }
    let bytes = dispatch.shared.unwrap_or(0).saturating_add(limits.map_or(0, |limits| limits.local_memory));
    within("bytes of local memory", bytes, device.local_memory)?;
    let given = dispatch.operands.len() + usize::from(device.backend == Backend::OpenCl && dispatch.shared.is_some());
    match limits.and_then(|limits| limits.parameters) {
        Some(taken) if taken != given => Err(Refusal::Parameters { kernel, given, taken }),
        _ => Ok(()),
    }
}

/// The lines that go before a table's source to give each constant its value.
pub fn header(constants: impl IntoIterator<Item = (impl fmt::Display, impl fmt::Display)>) -> String {
    constants.into_iter().fold(String::new(), |mut header, (name, value)| {
        let _ = writeln!(header, "#define TUNE_VALUE_{name} {value}");
        header
    })
}
