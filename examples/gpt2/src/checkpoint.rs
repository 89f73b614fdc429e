//! A model's sizes and tensors, on the host.

use std::collections::HashMap;
use tune_runtime::f16;

#[derive(Clone, Copy, Debug)]
pub struct Config {
    pub layers: u32,
    pub heads: u32,
    /// The numbers that stand for a token: a multiple of `heads`.
    pub width: u32,
    /// Those inside a layer's perceptron.
    pub hidden: u32,
    /// The most tokens in a text.
    pub positions: u32,
    pub vocabulary: u32,
    pub epsilon: f32,
}

/// How a device stores the matrices. All else is `f32`, and so is the arithmetic.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "pretrained", derive(clap::ValueEnum))]
pub enum Precision {
    F32,
    F16,
}

/// A tensor, under the name that Hugging Face gives it.
pub struct Tensor {
    pub name: String,
    /// A matrix has a row for each of its outputs, so that a product with one token reads it in order.
    pub shape: Vec<usize>,
    /// Whether it is an operand of products, and so is stored in the chosen [`Precision`].
    pub is_matrix: bool,
}

impl Config {
    /// The tensors of such a model, in the order in which it uses them.
    pub fn tensors(&self) -> impl Iterator<Item = Tensor> {
        let [width, hidden] = [self.width, self.hidden].map(|size| size as usize);
        let tensor = |name: String, shape: &[usize], is_matrix| Tensor { name, shape: shape.into(), is_matrix };
        let step = move |name: String, shape: &[usize]| {
            [
                tensor(format!("{name}.weight"), shape, shape.len() == 2),
                tensor(format!("{name}.bias"), &shape[..1], false),
            ]
        };
        let layer = move |layer| {
            [
                step(format!("h.{layer}.ln_1"), &[width]),
                step(format!("h.{layer}.attn.c_attn"), &[3 * width, width]),
                step(format!("h.{layer}.attn.c_proj"), &[width, width]),
                step(format!("h.{layer}.ln_2"), &[width]),
                step(format!("h.{layer}.mlp.c_fc"), &[hidden, width]),
                step(format!("h.{layer}.mlp.c_proj"), &[width, hidden]),
            ]
        };
        let tables = [
            tensor("wte.weight".into(), &[self.vocabulary as usize, width], true),
            tensor("wpe.weight".into(), &[self.positions as usize, width], false),
        ];
        tables.into_iter().chain((0..self.layers).flat_map(layer).flatten()).chain(step("ln_f".into(), &[width]))
    }
}

#[derive(Clone)]
pub struct Checkpoint {
    pub config: Config,
    /// The values of each of [`Config::tensors`].
    pub tensors: HashMap<String, Vec<f32>>,
}

impl Checkpoint {
    /// A model that was never trained, and is the same for each seed.
    pub fn seeded(config: Config, seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let filled = |Tensor { name, shape, is_matrix }| {
            // With large weights and small biases, the next token depends on all before it.
            let inputs = if is_matrix { shape[1] as f32 } else { 1.0 };
            let spread = if name.ends_with("bias") { 0.2 } else { 4.0 / inputs.sqrt() };
            (name, (0..shape.iter().product()).map(|_| spread * (random.f32() - 0.5)).collect())
        };
        Self { config, tensors: config.tensors().map(filled).collect() }
    }

    /// A copy whose matrices have the values that a device has for them.
    pub fn rounded_to(&self, precision: Precision) -> Self {
        let mut copy = self.clone();
        for tensor in self.config.tensors().filter(|tensor| tensor.is_matrix && precision == Precision::F16) {
            for value in copy.tensors.get_mut(&tensor.name).into_iter().flatten() {
                *value = f16::from_f32(*value).to_f32();
            }
        }
        copy
    }
}
