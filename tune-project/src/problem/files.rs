//! The contents of the workloads' `.npy` files, and what probes make of them at other sizes.

use super::{indices, npy, npy_records};
use crate::cache::sizes;
use crate::instance::Instance;
use std::sync::{Arc, OnceLock};
use tune_core::tuning::{Access, Value};
use tune_core::{Field, with_number};
use tune_engine::problem::{BufferLayout, Bytes, DataError};

/// One buffer's file in one workload.
pub struct InputFile {
    pub workload: usize,
    /// The buffer's position among the arguments.
    pub arg: usize,
    pub contents: Arc<Bytes>,
    /// Whether its integers may be positions in the workload's buffers, which then cannot grow.
    pub may_be_indices: bool,
    /// Those, and the position among the function's sizes of the one that they are positions in.
    pub indices: OnceLock<Vec<i64>>,
    pub bounding_size: OnceLock<Option<usize>>,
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

impl InputFile {
    /// What a probe with other sizes than the file's gets: its contents cut short or repeated, and indices made to fit.
    /// `None` for an input of floats that are all the same, which would hide a term that is dropped.
    pub fn resized(&self, instance: &Instance, layout: &BufferLayout, probe: &[Value]) -> Option<Bytes> {
        let (own, mut resized) = (self.contents.bytes(), Bytes::zeroed(layout.bytes()));
        let is_float_input = layout.access == Access::In && layout.number.is_float();
        if is_float_input
            && layout.len > 1
            && own.len() > layout.element_bytes()
            && own[layout.element_bytes()..] == own[..own.len() - layout.element_bytes()]
        {
            return None;
        }
        for part in resized.get_mut::<u8>().chunks_mut(own.len()) {
            part.copy_from_slice(&own[..part.len()]);
        }
        if self.may_be_indices && layout.fields.is_empty() {
            let [old, new] =
                [&instance.arguments(self.workload)[..], probe].map(|call| sizes::among(instance.function(), call));
            let values = self.indices.get_or_init(
                || with_number!(layout.number, T => self.contents.get::<T>().iter().map(|it| *it as i64).collect()),
            );
            if let Some(size) = *self.bounding_size.get_or_init(|| indices::bounding_size(values, &old)) {
                let fitted = indices::shrunk(values, layout.len * layout.width, [old[size], new[size]]);
                resized =
                    with_number!(layout.number, T => Bytes::copied(&Vec::from_iter(fitted.iter().map(|it| *it as T))));
            }
        }
        Some(resized)
    }
}
