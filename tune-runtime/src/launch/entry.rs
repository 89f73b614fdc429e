//! What generated functions call: checks the buffers, has a configuration chosen, and runs the plan.

use super::bind::{bind, length_if_used, list_uses, unbound_slots};
use super::call::{CompiledCall, Shape};
use super::candidates::{Candidates, Reason, Request};
use super::choose::{Chooser, LastLaunch};
use super::explain::Explanation;
use super::packed::{check_packed, packed_inputs, packed_length};
use super::pass::{Pass, Reserved, Stop};
use super::report::{self, Log};
use super::state::State;
use super::variants::Compiled;
use crate::backend::{Part, Slot};
use crate::buffer::{Source, View};
use crate::device::DeviceExt;
use crate::image::UntypedImage;
use crate::queue::Use;
use crate::{Error, ErrorKind, Queue, Result};
use tune_core::Bits;
use tune_core::arithmetic::MOST_ALIGNMENT;

/// Launches with the given parameters, or else with those that the table has for the call, whose `scalars` these are.
///
/// # Safety
/// Each view is of a buffer that is borrowed as the signature says, the call's offsets are those of the views, and every
/// `launch!` in its plan is sound.
#[inline]
pub unsafe fn launch<const N: usize>(
    queue: &Queue,
    call: &impl CompiledCall,
    params: Option<&[i64]>,
    scalars: &[Bits],
    views: [View; N],
) -> Result<()> {
    let (slots, parts) = (&mut [Slot::default(); N], &mut [const { None }; N]);
    // SAFETY: the caller's promise is passed on.
    unsafe { launch_views(queue, call, params, Some(scalars), &views, slots, parts, || [Use::default(); N]) }
}

/// `slots`, `parts` and what `room_for_uses` makes each have room for one of each view.
#[inline(always)]
#[allow(clippy::too_many_arguments)]
unsafe fn launch_views<U: AsRef<[Use]> + AsMut<[Use]>>(
    queue: &Queue,
    call: &impl CompiledCall,
    params: Option<&[i64]>,
    scalars: Option<&[Bits]>,
    views: &[View],
    slots: &mut [Slot],
    parts: &mut [Option<Part>],
    room_for_uses: impl FnOnce() -> U,
) -> Result<()> {
    let (device, stream) = (queue.device(), queue.stream());
    // SAFETY: the views are borrowed.
    unsafe { bind(queue, call, views, slots, parts) }?;
    let State { choosers, scratch, log } = &mut *queue.state();
    let is_in_graph = stream.is_in_graph()?;
    if is_in_graph && !stream.allows_graphs() {
        let why = "cannot be captured into a CUDA graph on this queue, since the graph could outlive its buffers\n\
                   help: make the queue with `Queue::from_raw_cuda`";
        return Err(Error::new(ErrorKind::Argument, format_args!("`{}` {why}", call.table().function.name)));
    }
    let chooser = choosers.get(device, call)?;
    let index = match (params, &chooser.last) {
        (None, LastLaunch { candidate: Some(index), scalars: known, .. }) if scalars == Some(known) => *index,
        _ => {
            choose_anew(chooser, log, &Request { device, stream, call, buffers: slots, is_in_graph }, params, scalars)?
        }
    };
    let (candidates, needs) = (&mut chooser.candidates, &chooser.last.needs);
    if packed_inputs(call).next().is_some() {
        check_packed(call, candidates[index].constants.as_deref().unwrap_or_default(), slots)?;
    }
    let name = candidates.function.name;
    let failed = |error: Error| Error::new(error.kind(), format_args!("in `{name}`, {error}"));
    if !is_in_graph {
        scratch.reserve(stream, needs).map_err(failed)?;
    } else if !scratch.reserve_for_graph(needs) {
        return Err(not_warmed_up(name, "allocate its `scratch!`"));
    }
    let enqueue = || {
        let candidate = &mut candidates[index];
        let (Some(constants), Some(Compiled { program: Ok(program), is_in_graph: is_kept, .. })) =
            (&candidate.constants, &mut candidate.compiled)
        else {
            unreachable!("a candidate that passed its checks is compiled")
        };
        *is_kept |= is_in_graph;
        // SAFETY: the candidate passed a dry run for this call, its scratch memory is reserved, `bind` checked the slots,
        // and the caller vouches for the rest.
        let mut pass = unsafe { Pass::live_with(device.info(), stream, &mut **program, Reserved { needs, scratch }) };
        call.run(constants, slots, &mut pass).map_err(|stop| match stop {
            Stop::Failed(error) => failed(error),
            Stop::Refused(refusal) => candidates.refuse("with these arguments", device, &[Reason::Kernel(refusal)]),
        })
    };
    let uses = || {
        let mut uses = room_for_uses();
        list_uses(queue, call, views, slots, parts, uses.as_mut());
        uses
    };
    queue.launch_in_order(uses, is_in_graph, enqueue)
}

#[cold]
fn not_warmed_up(function: &str, what: &str) -> Error {
    let cure = "before the capture, call its `warm_up` with the same arguments, or make the same call once";
    Error::new(
        ErrorKind::Argument,
        format_args!("`{function}` cannot {what} while a CUDA graph is captured\nhelp: {cure}"),
    )
}

/// Fails if the candidate that was just checked for a call in a graph has yet to be compiled.
#[inline]
fn check_compiled(candidates: &mut Candidates) -> Result<()> {
    match std::mem::take(&mut candidates.lacks_program) {
        true => Err(not_warmed_up(candidates.function.name, "load its kernel")),
        false => Ok(()),
    }
}

/// Checks the given parameters or chooses a candidate, and finds what scratch memory it needs. A choice is remembered
/// for the next call with these `scalars`.
fn choose_anew(
    chooser: &mut Chooser,
    log: &mut Log,
    request: &Request,
    params: Option<&[i64]>,
    scalars: Option<&[Bits]>,
) -> Result<usize> {
    let index = match params {
        Some(values) => {
            let index = chooser.given(request, values)?;
            check_compiled(&mut chooser.candidates).map(|()| index)?
        }
        None => {
            let choice = chooser.choose(request)?;
            check_compiled(&mut chooser.candidates)?;
            log.print_once(chooser, request, &choice)?;
            choice.candidate
        }
    };
    chooser.last.candidate = (params.is_none() && scalars.is_some()).then_some(index);
    scalars.unwrap_or_default().clone_into(&mut chooser.last.scalars);
    size_scratch(chooser, request, index);
    Ok(index)
}

/// Finds what scratch memory a candidate that has passed its checks needs.
#[inline]
fn size_scratch(Chooser { candidates, last, .. }: &mut Chooser, request: &Request, index: usize) {
    if candidates.function.has_scratch {
        let constants = candidates[index].constants.as_deref().unwrap_or_default();
        let sized =
            request.call.run(constants, request.buffers, &mut Pass::sizing(request.device.info(), &mut last.needs));
        sized.expect("a sizing pass checks less than the dry one did");
    }
}

/// Makes the choice that a launch would, compiling as it would.
pub fn explain<P>(queue: &Queue, call: &dyn CompiledCall, params: fn(&[i64]) -> P) -> Result<Explanation<P>> {
    explain_with(queue, &mut queue.state(), call, params)
}

/// It also leaves the choice's needs in its chooser.
fn explain_with<P>(
    queue: &Queue,
    state: &mut State,
    call: &dyn CompiledCall,
    params: fn(&[i64]) -> P,
) -> Result<Explanation<P>> {
    let (device, stream, slots) = (queue.device(), queue.stream(), unbound_slots(call)?);
    let chooser = state.choosers.get(device, call)?;
    let request = Request { device, stream, call, buffers: &slots, is_in_graph: stream.is_in_graph()? };
    let (reasoned, refusal) = chooser.choose_to_explain(&request)?;
    check_compiled(&mut chooser.candidates)?;
    size_scratch(chooser, &request, reasoned.choice.candidate);
    Ok(Explanation { refusal, ..report::explanation(&chooser.candidates, &request, &reasoned, params) })
}

/// Does the one-off work of a launch whatever its views' alignment, which may decide the configuration. `with_offsets`
/// makes the call, given the offset of each buffer.
///
/// # Safety
/// As for [`warm_up`].
pub unsafe fn warm_up_views<C: CompiledCall>(
    queue: &Queue,
    with_offsets: impl Fn(&dyn Fn(usize) -> usize) -> C,
) -> Result<()> {
    let aligned = with_offsets(&|_| 0);
    // SAFETY: the caller's promise is passed on.
    unsafe { warm_up(queue, &aligned) }?;
    let can_move = |buffer: &usize| {
        aligned.offset(*buffer).is_some_and(|(usage, _)| usage.varies_on(queue.device().info()))
            && length_if_used(&aligned, *buffer).is_some()
    };
    let movable = Vec::from_iter((0..aligned.table().function.buffers.len()).filter(can_move));
    let mut warm = vec![explain(queue, &aligned, <[i64]>::to_vec)?.params];
    for moved in movable.chunks(1).chain([&movable[..]]) {
        for offset in (0..MOST_ALIGNMENT.ilog2()).map(|bits| 1 << bits) {
            let call = with_offsets(&|buffer| if moved.contains(&buffer) { offset } else { 0 });
            // The function need not take such views at all.
            let Ok(Explanation { params, refusal: None, .. }) = explain(queue, &call, <[i64]>::to_vec) else {
                continue;
            };
            if !warm.contains(&params) {
                warm.push(params);
                // SAFETY: the caller's promise is passed on.
                unsafe { warm_up(queue, &call) }?;
            }
            let state = &mut *queue.state();
            state.scratch.reserve(queue.stream(), &state.choosers.get(queue.device(), &call)?.last.needs)?;
        }
    }
    Ok(())
}

/// Does the one-off work of a launch.
///
/// # Safety
/// Unless the function is an `unsafe fn`, every `launch!` in the call's plan is sound.
pub unsafe fn warm_up(queue: &Queue, call: &impl CompiledCall) -> Result<()> {
    let constants = {
        let state = &mut *queue.state();
        queue.stream().refuse_in_graph("warm up")?;
        let chosen = explain_with(queue, state, call, <[i64]>::to_vec)?;
        state.scratch.reserve(queue.stream(), &state.choosers.get(queue.device(), call)?.last.needs)?;
        chosen.params
    };
    // An `unsafe fn` may demand things of its buffers' contents that zeros do not meet.
    if !queue.device().info().compiles_at_launch || call.table().function.is_unsafe {
        return Ok(());
    }
    let mut slots = unbound_slots(call)?;
    for buffer in packed_inputs(call) {
        slots[buffer].bytes = packed_length(call, buffer, &constants)?.1;
    }
    let (mut buffers, mut images, mut views) = (Vec::new(), Vec::new(), Vec::new());
    for (index, slot) in slots.iter().enumerate() {
        match call.shape(index) {
            Some(Shape::Buffer) => {
                let buffer = queue.zeros::<u8>(slot.start.saturating_add(slot.bytes))?;
                views.push(View { start: slot.start, bytes: slot.bytes, ..buffer.view() });
                buffers.push(buffer);
            }
            Some(Shape::Image(shape)) => {
                let image = UntypedImage::zeros(queue, shape)?;
                views.push(image.view);
                images.push(image);
            }
            Some(Shape::Absent) => views.push(View::null(queue)),
            // No image has this size, so no such call can be made.
            None => return Ok(()),
        }
    }
    let mut parts = Vec::from_iter(views.iter().map(|_| None));
    // SAFETY: the buffers are ours alone, and a safe function is sound whatever they hold.
    unsafe {
        launch_views(queue, call, None, None, &views, &mut slots, &mut parts, || vec![Use::default(); views.len()])
    }?;
    queue.finish()
}
