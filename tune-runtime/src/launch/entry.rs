//! What generated functions call: checks the buffers, has a configuration chosen, and runs the plan.

use super::bind::{bind, unbound_slots};
use super::call::{CompiledCall, Shape};
use super::candidates::{Reason, Request};
use super::choose::{Chooser, LastLaunch};
use super::explain::Explanation;
use super::pass::{Pass, Reserved, Stop};
use super::report::{self, Log};
use super::state::State;
use super::variants::Compiled;
use crate::backend::{Slot, Use};
use crate::buffer::{Source, View};
use crate::device::DeviceExt;
use crate::image::UntypedImage;
use crate::{Error, Queue, Result};
use tune_core::Bits;

/// Launches with the given parameters, or else with those that the table has for the call, whose `scalars` these are.
///
/// # Safety
/// Each view is of a buffer that is borrowed as the signature says, and every `launch!` in the call's plan is sound.
#[inline]
pub unsafe fn launch<const N: usize>(
    queue: &Queue,
    call: &impl CompiledCall,
    params: Option<&[i64]>,
    scalars: &[Bits],
    views: [View; N],
) -> Result<()> {
    let args = call.table().function.buffers;
    let uses: [Use; N] = std::array::from_fn(|index| views[index].used(args[index].writable));
    // SAFETY: the caller's promise is passed on.
    unsafe { launch_views(queue, call, params, Some(scalars), &views, &uses, &mut [Slot::default(); N]) }
}

#[inline]
unsafe fn launch_views(
    queue: &Queue,
    call: &impl CompiledCall,
    params: Option<&[i64]>,
    scalars: Option<&[Bits]>,
    views: &[View],
    uses: &[Use],
    slots: &mut [Slot],
) -> Result<()> {
    let (device, stream) = (queue.device(), queue.stream());
    bind(device.info(), stream.context(), call, views, slots)?;
    let State { choosers, scratch, log } = &mut *queue.state();
    let chooser = choosers.get(device, call)?;
    let index = match (params, &chooser.last) {
        (None, LastLaunch { candidate: Some(index), scalars: known, .. }) if scalars == Some(known) => *index,
        _ => choose_anew(chooser, log, &Request { device, stream, call, buffers: slots }, params, scalars)?,
    };
    let (candidates, needs) = (&mut chooser.candidates, &chooser.last.needs);
    let name = candidates.function.name;
    let failed = |error: Error| Error::new(error.kind(), format_args!("in `{name}`, {error}"));
    scratch.reserve(stream, needs).map_err(failed)?;
    queue.in_order(uses, || {
        let candidate = &mut candidates[index];
        let (Some(constants), Some(Compiled { program: Ok(program), .. })) =
            (&candidate.constants, &mut candidate.compiled)
        else {
            unreachable!("a candidate that passed its checks is compiled")
        };
        // SAFETY: the candidate passed a dry run for this call, its scratch memory is reserved, `bind` checked the slots,
        // and the caller vouches for the rest.
        let mut pass = unsafe { Pass::live_with(device.info(), stream, &mut **program, Reserved { needs, scratch }) };
        call.run(constants, slots, &mut pass).map_err(|stop| match stop {
            Stop::Failed(error) => failed(error),
            Stop::Refused(refusal) => candidates.refuse("with these arguments", device, &[Reason::Kernel(refusal)]),
        })
    })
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
        Some(values) => chooser.given(request, values)?,
        None => {
            let choice = chooser.choose(request)?;
            log.print_once(chooser, request, &choice)?;
            choice.candidate
        }
    };
    let Chooser { candidates, last, .. } = chooser;
    last.candidate = (params.is_none() && scalars.is_some()).then_some(index);
    scalars.unwrap_or_default().clone_into(&mut last.scalars);
    if candidates.function.has_scratch {
        let constants = candidates[index].constants.as_deref().unwrap_or_default();
        let sized =
            request.call.run(constants, request.buffers, &mut Pass::sizing(request.device.info(), &mut last.needs));
        sized.expect("a sizing pass checks less than the dry one did");
    }
    Ok(index)
}

/// Makes the choice that a launch would, compiling as it would.
pub fn explain<P>(queue: &Queue, call: &dyn CompiledCall, params: fn(&[i64]) -> P) -> Result<Explanation<P>> {
    let (device, slots) = (queue.device(), unbound_slots(call)?);
    let mut state = queue.state();
    let chooser = state.choosers.get(device, call)?;
    let request = Request { device, stream: queue.stream(), call, buffers: &slots };
    let (reasoned, refusal) = chooser.choose_to_explain(&request)?;
    Ok(Explanation { refusal, ..report::explanation(&chooser.candidates, &request, &reasoned, params) })
}

/// Does the one-off work of a launch.
///
/// # Safety
/// Unless the function is an `unsafe fn`, every `launch!` in the call's plan is sound.
pub unsafe fn warm_up(queue: &Queue, call: &impl CompiledCall) -> Result<()> {
    explain(queue, call, |_| ())?;
    // An `unsafe fn` may demand things of its buffers' contents that zeros do not meet.
    if !queue.device().info().compiles_at_launch || call.table().function.is_unsafe {
        return Ok(());
    }
    let mut slots = unbound_slots(call)?;
    let (mut buffers, mut images, mut views) = (Vec::new(), Vec::new(), Vec::new());
    for (index, slot) in slots.iter().enumerate() {
        match call.shape(index) {
            Some(Shape::Buffer) => {
                let buffer = queue.zeros::<u8>(slot.bytes)?;
                views.push(buffer.view());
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
    // SAFETY: the buffers are ours alone, and a safe function is sound whatever they hold.
    unsafe { launch_views(queue, call, None, None, &views, &[], &mut slots) }?;
    queue.finish()
}
