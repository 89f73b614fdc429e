//! A model's tensors, in one buffer on the device, and the products with them.

use crate::checkpoint::{Checkpoint, Precision};
use std::collections::HashMap;
use std::ops::Range;
use tune_kernels::{gemm_strided, gemm_strided_f16, gemv, gemv_f16};
use tune_runtime::{Buffer, Element, Queue, Result, Slice, f16};

/// A launch takes a view that begins at a multiple of the device's alignment, which is at most this on those we know.
const ALIGNMENT: usize = 4096;

pub struct Weights {
    pub precision: Precision,
    queue: Queue,
    bytes: Buffer<u8>,
    places: HashMap<String, Range<usize>>,
}

impl Weights {
    pub fn upload(queue: &Queue, checkpoint: &Checkpoint, precision: Precision) -> Result<Self> {
        let (mut bytes, mut places) = (Vec::new(), HashMap::new());
        for tensor in checkpoint.config.tensors() {
            let (start, values) = (bytes.len(), checkpoint.tensors[&tensor.name].iter());
            if tensor.is_matrix && precision == Precision::F16 {
                bytes.extend(values.flat_map(|value| f16::from_f32(*value).to_le_bytes()));
            } else {
                bytes.extend(values.flat_map(|value| value.to_le_bytes()));
            }
            places.insert(tensor.name, start..bytes.len());
            bytes.resize(bytes.len().next_multiple_of(ALIGNMENT), 0);
        }
        Ok(Self { precision, queue: queue.clone(), bytes: queue.upload(&bytes)?, places })
    }

    /// A norm's gains, a product's matrix, or a table.
    pub fn weight<T: Element>(&self, step: &str) -> Result<Slice<'_, T>> {
        self.tensor(&format!("{step}.weight"))
    }

    pub fn bias(&self, step: &str) -> Result<Slice<'_, f32>> {
        self.tensor(&format!("{step}.bias"))
    }

    /// `y = x w + beta y`, where `x` has `m` rows of `k` numbers, and the step's matrix `w` has `n` outputs.
    pub fn multiply(
        &self,
        step: &str,
        [m, n, k]: [u32; 3],
        x: &Buffer<f32>,
        beta: f32,
        y: &mut Buffer<f32>,
    ) -> Result<()> {
        let (queue, w) = (&self.queue, self.weight::<u8>(step)?);
        match (self.precision, m) {
            (Precision::F32, 1) => gemv(queue, n, k, 1.0, &w.cast()?, x, beta, y),
            (Precision::F16, 1) => gemv_f16(queue, n, k, 1.0, &w.cast()?, x, beta, y),
            (Precision::F32, _) => gemm_strided(queue, false, true, m, n, k, 1.0, x, k, &w.cast()?, k, beta, y, n),
            (Precision::F16, _) => gemm_strided_f16(queue, false, true, m, n, k, 1.0, x, k, &w.cast()?, k, beta, y, n),
        }
    }

    fn tensor<T: Element>(&self, name: &str) -> Result<Slice<'_, T>> {
        self.bytes.slice(self.places[name].clone())?.cast()
    }
}
