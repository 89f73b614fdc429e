//! What generated functions call: checks the buffers, has a configuration chosen, and runs the plan.

use super::choose::{Choice, Chooser, Reason};
use super::explain::{Explanation, Match};
use super::run::{Run, Scratch, Slot, Stop};
use super::table::Table;
use crate::backend::Info;
use crate::buffer::{Source, View};
use crate::element::Bits;
use crate::{Error, ErrorKind, Queue, Result};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::sync::LazyLock;
use std::time::Duration;

static LOG: LazyLock<bool> =
    LazyLock::new(|| std::env::var_os("TUNE_LOG").is_some_and(|value| !value.is_empty() && value != "0"));

/// The scalar arguments of one call, with the function's compiled expressions. `None` stands for an overflow.
pub trait Call {
    /// The function's table.
    fn table(&self) -> &'static Table;
    /// The type parameters.
    fn types(&self) -> &'static [&'static str];
    /// The `#[len]` of a buffer, and the size of its elements.
    fn length(&self, buffer: usize) -> Option<(i64, usize)>;
    /// One of the expressions in `key`.
    fn key(&self, index: usize) -> Option<i64>;
    /// One of the requirements.
    fn require(&self, index: usize, constants: &[i64], device: &Info) -> Option<bool>;
    /// The body.
    fn run(&self, constants: &[i64], buffers: &[Slot], run: &mut Run) -> Result<(), Stop>;
}

/// What the launches on one queue share.
#[derive(Default)]
pub struct State {
    /// By the address of the target.
    choosers: BTreeMap<usize, Chooser>,
    scratch: Scratch,
    logged: Logged,
}

/// The choices that `TUNE_LOG` has printed: the target, the candidate and the case.
type Logged = BTreeSet<(usize, usize, usize)>;

#[inline]
fn chooser<'a>(
    choosers: &'a mut BTreeMap<usize, Chooser>,
    queue: &Queue,
    call: &(impl Call + ?Sized),
) -> Result<&'a mut Chooser> {
    let (table, types, backend) = (call.table(), call.types(), queue.device().backend());
    let Some(target) = table.targets.iter().find(|target| target.backend == backend && target.types == types) else {
        let name = table.function.label(types);
        let message = format!(
            "`{name}` has no kernel for {backend}\nhelp: open a device of another back end, or add `{backend} = \"..\"`"
        );
        return Err(Error::new(ErrorKind::NoConfiguration, message));
    };
    Ok(choosers
        .entry(std::ptr::from_ref(target).addr())
        .or_insert_with(|| Chooser::new(queue, &table.function, target)))
}

#[cold]
fn bad_buffer(call: &(impl Call + ?Sized), buffer: usize, what: std::fmt::Arguments) -> Error {
    let function = &call.table().function;
    Error::new(
        ErrorKind::Argument,
        format_args!("in `{}`, buffer `{}` {what}", function.name, function.buffers[buffer].name),
    )
}

/// The bytes that a buffer's `#[len]` declares.
#[inline]
fn declared(call: &(impl Call + ?Sized), buffer: usize) -> Result<usize> {
    call.length(buffer).and_then(|(len, size)| usize::try_from(len).ok()?.checked_mul(size)).ok_or_else(|| {
        let len = call.table().function.buffers[buffer].len;
        bad_buffer(call, buffer, format_args!("has no length: `{len}` is negative or overflows"))
    })
}

#[inline]
fn bind(queue: &Queue, call: &impl Call, views: &[View], slots: &mut [Slot]) -> Result<()> {
    let (args, context) = (call.table().function.buffers, queue.stream().context());
    for (index, (view, arg)) in views.iter().zip(args).enumerate() {
        let bytes = declared(call, index)?;
        if view.context != context {
            return Err(bad_buffer(
                call,
                index,
                format_args!("belongs to another queue\nhelp: clone a queue to share it"),
            ));
        }
        if view.bytes < bytes {
            let (len, size) = call.length(index).unwrap_or((0, 1));
            return Err(bad_buffer(
                call,
                index,
                format_args!("has {} elements, and `#[len({})]` needs {len}", view.bytes / size, arg.len),
            ));
        }
        if let Some(other) =
            (0..index).find(|&other| view.overlaps(&views[other]) && (arg.writable || args[other].writable))
        {
            return Err(bad_buffer(
                call,
                index,
                format_args!("overlaps `{}`, and one of them is written", args[other].name),
            ));
        }
        slots[index] = Slot { handle: view.handle, bytes };
    }
    Ok(())
}

/// Launches with the given parameters, or else with those that the table has for the call, whose `scalars` these are.
///
/// # Safety
/// Each view is of a buffer that is borrowed as the signature says, and every `launch!` in the call's plan is sound.
#[inline]
pub unsafe fn launch<const N: usize>(
    queue: &Queue,
    call: &impl Call,
    params: Option<&[i64]>,
    scalars: &[Bits],
    views: [View; N],
) -> Result<()> {
    // SAFETY: the caller's promise is passed on.
    unsafe { launch_views(queue, call, params, Some(scalars), &views, &mut [Slot::default(); N]) }
}

#[inline]
unsafe fn launch_views(
    queue: &Queue,
    call: &impl Call,
    params: Option<&[i64]>,
    scalars: Option<&[Bits]>,
    views: &[View],
    slots: &mut [Slot],
) -> Result<()> {
    bind(queue, call, views, slots)?;
    let State { choosers, scratch, logged } = &mut *queue.state();
    let chooser = chooser(choosers, queue, call)?;
    let index = match (params, &chooser.last) {
        (Some(values), _) => given(chooser, queue, call, slots, values)?,
        // The choice and all its checks depend on nothing else of a call.
        (None, (Some(index), known)) if scalars == Some(known) => *index,
        (None, _) => {
            let index = chosen(chooser, logged, queue, call, slots)?;
            chooser.last.0 = scalars.and(Some(index));
            scalars.unwrap_or_default().clone_into(&mut chooser.last.1);
            index
        }
    };
    let candidate = &mut chooser.candidates[index];
    let (Some(constants), Some(Ok(program))) = (&candidate.constants, &mut candidate.program) else {
        unreachable!("a candidate that passed its checks is compiled")
    };
    // SAFETY: the candidate passed a dry run for this call, `bind` checked the slots, and the caller vouches for the rest.
    let mut run = unsafe { Run::live(queue.device().info(), queue.stream(), &mut **program, scratch) };
    call.run(constants, slots, &mut run).map_err(|stop| match stop {
        Stop::Failed(error) => Error::new(error.kind(), format_args!("in `{}`, {error}", chooser.function.name)),
        Stop::Refused(refusal) => chooser.refuse("with these arguments", queue, &[Reason::Kernel(refusal)]),
    })
}

fn chosen(chooser: &mut Chooser, logged: &mut Logged, queue: &Queue, call: &dyn Call, slots: &[Slot]) -> Result<usize> {
    let quick = chooser.choose(queue, call, slots, &mut None);
    let choice = quick.map_or_else(|| reasoned(chooser, queue, call, slots).map(|(choice, _)| choice), Ok)?;
    let case = choice.row.map_or(0, |(_, case, _)| std::ptr::from_ref(case).addr());
    if *LOG && logged.insert((std::ptr::from_ref(chooser.target).addr(), choice.candidate, case)) {
        let (choice, passed) = reasoned(chooser, queue, call, slots)?;
        let line = format!("tune: {}\n", words(chooser, queue, choice, &passed));
        let _ = std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes());
    }
    Ok(choice.candidate)
}

fn given(chooser: &mut Chooser, queue: &Queue, call: &dyn Call, slots: &[Slot], values: &[i64]) -> Result<usize> {
    let function = chooser.function;
    if let Some((param, _)) = function.params.iter().zip(values).find(|(param, value)| !param.values.contains(value)) {
        let message = format!("in `{}`, the value given for `{}` is not in its list", function.name, param.name);
        return Err(Error::new(ErrorKind::Argument, message));
    }
    let candidate = chooser.candidate(values);
    let checked = chooser.check(queue, call, slots, candidate);
    checked.map(|()| candidate).map_err(|why| chooser.refuse(&format!("with {}", function.show(values)), queue, &[why]))
}

/// Chooses, and also gathers why better rows were passed over, which allocates.
#[cold]
fn reasoned(chooser: &mut Chooser, queue: &Queue, call: &dyn Call, slots: &[Slot]) -> Result<(Choice, Vec<Reason>)> {
    let mut passed = Some(Vec::new());
    let choice = chooser.choose(queue, call, slots, &mut passed);
    let passed = passed.unwrap_or_default();
    Ok((choice.ok_or_else(|| chooser.refuse("with these arguments", queue, &passed))?, passed))
}

fn words(chooser: &Chooser, queue: &Queue, choice: Choice, passed: &[Reason]) -> String {
    let constants = chooser.candidates[choice.candidate].constants.as_deref().unwrap_or_default();
    let (function, device) = (chooser.function, queue.device());
    let mut text = format!("{} on {device}: {}\n  ", function.label(chooser.target.types), function.show(constants));
    let _ = match (choice.matched, choice.row) {
        (Match::Device, Some((_, case, time))) => {
            write!(text, "tuned on this device for {}, which took {:.1?}", case.workload, Duration::from_nanos(time))
        }
        (Match::Architecture, Some((group, case, _))) => {
            write!(
                text,
                "not tuned on this device; tuned on the same architecture ({}) for {}",
                group.tuned_on, case.workload
            )
        }
        (_, Some((group, case, _))) => {
            write!(
                text,
                "not tuned on this device; least bad across tuned {}s ({}) for {}",
                device.kind(),
                group.tuned_on,
                case.workload
            )
        }
        (Match::Default, None) => write!(text, "not tuned: the default"),
        (_, None) => write!(text, "not tuned: a last resort, the least demanding configuration that is valid"),
    };
    let _ = write!(text, "\n  {}", chooser.candidates[choice.candidate].origin);
    for reason in passed {
        let _ = write!(text, "\n  an earlier choice was passed over: {}", chooser.describe(reason));
    }
    text
}

fn unbound(call: &dyn Call) -> Result<Vec<Slot>> {
    let slot = |buffer| declared(call, buffer).map(|bytes| Slot { bytes, ..Slot::default() });
    (0..call.table().function.buffers.len()).map(slot).collect()
}

/// Makes the choice that a launch would, compiling as it would.
pub fn explain<P>(queue: &Queue, call: &dyn Call, params: fn(&[i64]) -> P) -> Result<Explanation<P>> {
    let slots = unbound(call)?;
    let mut state = queue.state();
    let chooser = chooser(&mut state.choosers, queue, call)?;
    let (choice, passed) = reasoned(chooser, queue, call, &slots)?;
    Ok(Explanation {
        params: params(chooser.candidates[choice.candidate].constants.as_deref().unwrap_or_default()),
        matched: choice.matched,
        workload: choice.row.map(|(_, case, _)| case.workload),
        time: choice.row.filter(|_| choice.matched == Match::Device).map(|(.., time)| Duration::from_nanos(time)),
        form: chooser.candidates[choice.candidate].origin.form,
        text: words(chooser, queue, choice, &passed),
    })
}

/// Does the one-off work of a launch.
///
/// # Safety
/// Unless the function is an `unsafe fn`, every `launch!` in the call's plan is sound.
pub unsafe fn warm_up(queue: &Queue, call: &impl Call) -> Result<()> {
    explain(queue, call, |_| ())?;
    // An `unsafe fn` may demand things of its buffers' contents that zeros do not meet.
    if !queue.device().info().compiles_at_launch || call.table().function.is_unsafe {
        return Ok(());
    }
    let mut slots = unbound(call)?;
    let buffers = slots.iter().map(|slot| queue.zeros::<u8>(slot.bytes)).collect::<Result<Vec<_>>>()?;
    let views: Vec<View> = buffers.iter().map(Source::view).collect();
    // SAFETY: the buffers are ours alone, and a safe function is sound whatever they hold.
    unsafe { launch_views(queue, call, None, None, &views, &mut slots) }?;
    queue.finish()
}
