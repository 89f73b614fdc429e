//! The contents of the workloads' `.npy` files, and what probes make of them at other sizes.

use super::draws::Resizing;
use super::{npy, npy_records};
use crate::instance::Instance;
use std::sync::Arc;
use tune_core::{Field, with_number};
use tune_engine::problem::{BufferLayout, Bytes, DataError};

/// One buffer's file in one workload.
pub struct InputFile {
    pub workload: usize,
    /// The buffer's position among the arguments.
    pub arg: usize,
    pub contents: Arc<Bytes>,
    /// Whether its integers may be positions in the workload's buffers, and so mean nothing at other sizes.
    pub may_be_indices: bool,
}

pub fn read(instance: &Instance, path: &str, layout: &BufferLayout) -> Result<Arc<Bytes>, DataError> {
    let file = &instance.data[path].path;
    let read = match layout.fields.is_empty() {
        true => npy::read(file, layout.number, layout.len * layout.width),
        false => npy_records::read(file, layout),
    };
    read.map(Arc::new)
        .map_err(|cause| DataError::Invalid { file: Some(path.into()), message: format!("`{path}` {cause}") })
}

/// Whether a buffer has integers of 32 bits or more that are all positions up to `longest`, or -1. Narrower ones are
/// pixels and samples. The fields of a struct are not looked at.
pub fn may_be_indices(layout: &BufferLayout, contents: &Bytes, longest: usize) -> bool {
    let is_wide_integer = |field: &Field| !field.number.is_float() && field.number.size() >= 4 && !field.is_padding();
    let are_positions = || with_number!(layout.number, T => contents.get::<T>().iter().all(|it| (-1.0..=longest as f64).contains(&(*it as f64))));
    layout.all_fields().iter().any(is_wide_integer) && (!layout.fields.is_empty() || are_positions())
}

/// Which sizes a workload can be probed at. Indices that are cut short are either valid or out of range, which shows. With
/// several sizes they may also disagree with each other, as a sparse matrix's rows would with its count of entries.
pub fn resizing(files: &[InputFile], sizes: usize) -> Resizing {
    match (files.iter().any(|file| file.may_be_indices), sizes) {
        (false, _) => Resizing::Any,
        (true, 1) => Resizing::Smaller,
        (true, _) => Resizing::None,
    }
}

/// A file's contents, cut short or repeated to fill this many `bytes`.
pub fn resized(contents: &Arc<Bytes>, bytes: usize) -> Arc<Bytes> {
    if contents.bytes().len() == bytes {
        return Arc::clone(contents);
    }
    let mut resized = Bytes::zeroed(bytes);
    for part in resized.get_mut::<u8>().chunks_mut(contents.bytes().len().max(1)) {
        part.copy_from_slice(&contents.bytes()[..part.len()]);
    }
    Arc::new(resized)
}
