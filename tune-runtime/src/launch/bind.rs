//! Checks the buffers of a call against its signature, and makes the slots that its plan uses.

use super::call::{CompiledCall, Length, Shape};
use crate::backend::{KernelAccess, Part, Slot};
use crate::buffer::View;
use crate::device::DeviceExt;
use crate::image::ImageView;
use crate::queue::Use;
use crate::{Error, ErrorKind, Queue, Result};
use std::fmt;

/// Fills `slots` from `views`, with the `parts` that stand for those which are not whole buffers. Each view must be the
/// queue's, long enough, aligned, open to what the kernels do with it, and apart from those that are written.
///
/// # Safety
/// The views are live.
#[inline]
pub unsafe fn bind(
    queue: &Queue,
    call: &impl CompiledCall,
    views: &[View],
    slots: &mut [Slot],
    parts: &mut [Option<Part>],
) -> Result<()> {
    let args = call.table().function.buffers;
    for (index, (view, arg)) in views.iter().zip(args).enumerate() {
        let refuse = |what: fmt::Arguments| Err(bad_buffer(call, index, what));
        let bytes = declared_bytes(call, index)?;
        if !queue.takes(view.owner) {
            return refuse(format_args!("belongs to another queue\nhelp: share a queue by `clone` or `sibling`"));
        }
        if view.bytes < bytes {
            let Length { elements, element_size } =
                call.length(index).unwrap_or(Length { elements: 0, element_size: 1 });
            let has = view.bytes / element_size;
            return refuse(format_args!("has {has} elements, and `#[len({})]` needs {elements}", arg.len));
        }
        // Kernels load whole vectors, and a misaligned load ends a CUDA context for good.
        let alignment = queue.device().info().alignment;
        if bytes > 0 && view.offset() > 0 && !view.offset().is_multiple_of(alignment) {
            let past = view.offset() % alignment;
            return refuse(format_args!("begins {past} bytes past a multiple of {alignment}, which this device needs"));
        }
        match (view.whole.access, arg.writable) {
            (KernelAccess::ReadOnly, true) => {
                return refuse(format_args!("is written, and is read-only\nhelp: make it without `CL_MEM_READ_ONLY`"));
            }
            (KernelAccess::WriteOnly, false) => {
                return refuse(format_args!("is read, and is write-only\nhelp: make it without `CL_MEM_WRITE_ONLY`"));
            }
            _ => {}
        }
        let conflicts = |&other: &usize| view.used(arg.writable).conflicts(&views[other].used(args[other].writable));
        if let Some(other) = (0..index).find(conflicts) {
            return refuse(format_args!("overlaps `{}`, and one of them is written", args[other].name));
        }
        slots[index] = Slot { handle: view.whole.handle, bytes };
        if !view.is_whole() && needs_part(queue, views, index) {
            // No part can begin where such a view may, and the kernels use none of it.
            let range = if bytes == 0 { 0..0 } else { view.range() };
            // SAFETY: the view is live, is the queue's, and is aligned.
            let part = parts[index].insert(unsafe { queue.stream().part(&view.whole, range) }?);
            slots[index].handle = part.handle();
        }
    }
    Ok(())
}

/// The front of a buffer can go by the buffer's own handle. But that is a use of all of it, which OpenCL forbids beside a
/// part of it, and which would hold up a sibling's work on the rest.
fn needs_part(queue: &Queue, views: &[View], index: usize) -> bool {
    let view = &views[index];
    let shares_allocation = |other: usize| other != index && views[other].whole.allocation == view.whole.allocation;
    view.start > 0 || queue.has_siblings() || (0..views.len()).any(shares_allocation)
}

/// Fills `uses` with the bytes that a call with these bound views counts as using.
pub fn list_uses(call: &impl CompiledCall, views: &[View], parts: &[Option<Part>], uses: &mut [Use]) {
    for (index, arg) in call.table().function.buffers.iter().enumerate() {
        uses[index] = match parts[index] {
            Some(_) => views[index].used(arg.writable),
            None => views[index].used_whole(arg.writable),
        };
    }
}

/// The memory of an image, if that has exactly the declared format and size. A larger one would not do: kernels ask for
/// the size, and samplers find the edges by it.
#[inline]
pub fn bind_image(call: &impl CompiledCall, index: usize, image: ImageView) -> Result<View> {
    match call.shape(index) {
        Some(Shape::Image(declared)) if image.shape == Some(declared) => Ok(image.memory),
        Some(Shape::Image(declared)) => {
            Err(bad_buffer(call, index, format_args!("{}, and is declared with {declared}", image.describe())))
        }
        _ => Err(bad_buffer(call, index, format_args!("has no size: its `#[size]` is below 1 or overflows"))),
    }
}

/// Slots of the declared sizes with no memory, which is enough for a dry pass.
pub fn unbound_slots(call: &dyn CompiledCall) -> Result<Vec<Slot>> {
    let slot = |buffer| declared_bytes(call, buffer).map(|bytes| Slot { bytes, ..Slot::default() });
    (0..call.table().function.buffers.len()).map(slot).collect()
}

#[inline]
fn declared_bytes(call: &(impl CompiledCall + ?Sized), buffer: usize) -> Result<usize> {
    call.length(buffer).and_then(Length::bytes).ok_or_else(|| {
        let len = call.table().function.buffers[buffer].len;
        bad_buffer(call, buffer, format_args!("has no length: `{len}` is negative or overflows"))
    })
}

#[cold]
fn bad_buffer(call: &(impl CompiledCall + ?Sized), buffer: usize, what: fmt::Arguments) -> Error {
    let function = &call.table().function;
    let noun = if matches!(call.shape(buffer), Some(Shape::Buffer | Shape::Absent)) { "buffer" } else { "image" };
    let buffer = function.buffers[buffer].name;
    Error::new(ErrorKind::Argument, format_args!("in `{}`, {noun} `{buffer}` {what}", function.name))
}
