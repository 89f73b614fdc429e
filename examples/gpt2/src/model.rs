//! The model on a device. Nothing here waits between launches.

use crate::checkpoint::{Checkpoint, Config, Precision};
use crate::kernels::{LANES, argmax, attend, embed, gelu, norm, softmax, split_heads};
use crate::weights::Weights;
use anyhow::{Result, ensure};
use tune_kernels::gemm_batched;
use tune_runtime::{Buffer, Input, Queue, f16};

/// The most tokens of a prompt that go through the layers together.
const MOST_ROWS: u32 = 128;

pub struct Model {
    queue: Queue,
    config: Config,
    weights: Weights,
    /// Each layer's keys and values, head by head. They grow by a row for each token, and have room for all.
    cache: Vec<[Buffer<f32>; 2]>,
    /// The tokens that are in the cache.
    past: u32,
    /// Those that go in next: a part of the prompt, or the one that was chosen last.
    tokens: Buffer<u32>,
    /// What each layer adds to. It and the next six have a row for each of `tokens`.
    state: Buffer<f32>,
    normed: Buffer<f32>,
    qkv: Buffer<f32>,
    queries: Buffer<f32>,
    scores: Buffer<f32>,
    attended: Buffer<f32>,
    hidden: Buffer<f32>,
    logits: Buffer<f32>,
}

impl Model {
    pub fn new(queue: &Queue, checkpoint: &Checkpoint, precision: Precision) -> Result<Self> {
        let config @ Config { heads, width, positions, .. } = checkpoint.config;
        let matrix = |rows: u32, columns: u32| queue.zeros(rows as usize * columns as usize);
        let keys_and_values = |_| Ok([matrix(positions, width)?, matrix(positions, width)?]);
        Ok(Self {
            queue: queue.clone(),
            config,
            weights: Weights::upload(queue, checkpoint, precision)?,
            cache: (0..config.layers).map(keys_and_values).collect::<Result<_>>()?,
            past: 0,
            tokens: queue.zeros(MOST_ROWS as usize)?,
            state: matrix(MOST_ROWS, width)?,
            normed: matrix(MOST_ROWS, width)?,
            qkv: matrix(MOST_ROWS, 3 * width)?,
            queries: matrix(MOST_ROWS, width)?,
            scores: matrix(MOST_ROWS * heads, positions.next_multiple_of(LANES))?,
            attended: matrix(MOST_ROWS, width)?,
            hidden: matrix(MOST_ROWS, config.hidden)?,
            logits: matrix(1, config.vocabulary)?,
        })
    }

    pub fn precision(&self) -> Precision {
        self.weights.precision
    }

    /// Writes up to `count` tokens after `prompt`, each the likeliest. `take` gets each, and says whether to go on.
    pub fn generate(&mut self, prompt: &[u32], count: u32, mut take: impl FnMut(u32) -> Result<bool>) -> Result<()> {
        let (given, most) = (prompt.len(), self.config.positions as usize);
        ensure!(given + count as usize <= most, "the prompt's {given} tokens and {count} more pass the model's {most}");
        self.begin(prompt)?;
        for left in (0..count).rev() {
            let chosen = self.queue.download_later(&self.tokens.slice(..1)?)?;
            // The device has the token already, so it goes on to the next while the host is busy with this one.
            if left > 0 {
                self.advance()?;
            }
            let token = chosen.wait()?[0];
            ensure!(
                token < self.config.vocabulary,
                "every logit is NaN: the weights are damaged, or too large for f16"
            );
            if !take(token)? {
                break;
            }
        }
        Ok(())
    }

    /// Forgets any earlier text, reads a prompt, and chooses the token after it.
    pub(crate) fn begin(&mut self, prompt: &[u32]) -> Result<()> {
        let known = self.config.vocabulary;
        ensure!(!prompt.is_empty(), "the prompt is empty");
        for token in prompt {
            ensure!(*token < known, "the prompt has token {token}, and the model knows only {known} tokens");
        }
        self.past = 0;
        for part in prompt.chunks(MOST_ROWS as usize) {
            self.queue.write(&mut self.tokens, part)?;
            self.run_layers(part.len() as u32)?;
        }
        self.choose((self.past - 1) % MOST_ROWS)
    }

    /// Reads the token that was chosen last, and chooses the next.
    pub(crate) fn advance(&mut self) -> Result<()> {
        self.run_layers(1)?;
        self.choose(0)
    }

    /// Those from which the last token was chosen.
    pub(crate) fn logits(&self) -> Result<Vec<f32>> {
        Ok(self.queue.download(&self.logits)?)
    }

    /// Takes `rows` of `tokens` to `state`. A product leaves its bias to the next kernel, which saves a launch.
    fn run_layers(&mut self, rows: u32) -> Result<()> {
        let Config { layers, width, hidden, .. } = self.config;
        self.embed(rows)?;
        for layer in 0..layers {
            let name = |step| format!("h.{layer}.{step}");
            let before = layer.checked_sub(1).map(|before| format!("h.{before}.mlp.c_proj"));
            self.norm(&name("ln_1"), before.as_deref(), 0, rows)?;
            self.weights.multiply(&name("attn.c_attn"), [rows, 3 * width, width], &self.normed, 0.0, &mut self.qkv)?;
            self.attention(layer, rows)?;
            self.weights.multiply(&name("attn.c_proj"), [rows, width, width], &self.attended, 1.0, &mut self.state)?;
            self.norm(&name("ln_2"), Some(&name("attn.c_proj")), 0, rows)?;
            self.weights.multiply(&name("mlp.c_fc"), [rows, hidden, width], &self.normed, 0.0, &mut self.hidden)?;
            gelu(&self.queue, rows, hidden, &self.weights.bias(&name("mlp.c_fc"))?, &mut self.hidden)?;
            self.weights.multiply(&name("mlp.c_proj"), [rows, width, hidden], &self.hidden, 1.0, &mut self.state)?;
        }
        self.past += rows;
        Ok(())
    }

    /// Puts first in `tokens` the likeliest to follow a row of `state`.
    fn choose(&mut self, row: u32) -> Result<()> {
        let Config { layers, width, vocabulary, .. } = self.config;
        self.norm("ln_f", Some(&format!("h.{}.mlp.c_proj", layers - 1)), row, 1)?;
        self.weights.multiply("wte", [1, vocabulary, width], &self.normed, 0.0, &mut self.logits)?;
        Ok(argmax(&self.queue, vocabulary, &self.logits, &mut self.tokens)?)
    }

    fn embed(&mut self, rows: u32) -> Result<()> {
        let Self { queue, config: Config { width, vocabulary, .. }, weights, past, tokens, state, .. } = self;
        let places = weights.weight("wpe")?.slice(*past as usize * *width as usize..)?;
        match weights.precision {
            Precision::F32 => {
                embed(queue, rows, *width, *vocabulary, tokens, &weights.weight::<f32>("wte")?, &places, state)?
            }
            Precision::F16 => {
                embed(queue, rows, *width, *vocabulary, tokens, &weights.weight::<f16>("wte")?, &places, state)?
            }
        }
        Ok(())
    }

    /// Adds the bias of the product `before` to some rows of `state`, and takes those to `normed`.
    fn norm(&mut self, step: &str, before: Option<&str>, first_row: u32, rows: u32) -> Result<()> {
        let Self { queue, config: Config { width, epsilon, .. }, weights, state, normed, .. } = self;
        let bias = before.map(|product| weights.bias(product)).transpose()?;
        let bias = bias.as_ref().map(|bias| bias as &dyn Input<f32>);
        let mut x = state.slice_mut(first_row as usize * *width as usize..)?;
        Ok(norm(queue, rows, *width, *epsilon, bias, &weights.weight(step)?, &weights.bias(step)?, &mut x, normed)?)
    }

    /// Takes `qkv` to the cache, and by way of that to `attended`.
    fn attention(&mut self, layer: u32, rows: u32) -> Result<()> {
        let Config { heads, width, positions: room, .. } = self.config;
        let (size, past, seen) = (width / heads, self.past, self.past + rows);
        let Self { queue, weights, cache, qkv, queries, scores, attended, .. } = self;
        let [keys, values] = &mut cache[layer as usize];
        let bias = weights.bias(&format!("h.{layer}.attn.c_attn"))?;
        split_heads(queue, rows, heads, size, past, room, &bias, qkv, queries, keys, values)?;
        if rows == 1 {
            return Ok(attend(queue, heads, size, seen, room, queries, keys, values, attended)?);
        }
        // There is a product for each head. Its operands have a pitch from row to row, and a stride from head to head.
        let pitch = seen.next_multiple_of(LANES);
        let (query_stride, cache_stride, score_stride) = (rows * size, room * size, rows * pitch);
        #[rustfmt::skip]
        gemm_batched(
            queue, false, true, heads, rows, seen, size,
            1.0, queries, size, query_stride, keys, size, cache_stride, 0.0, scores, pitch, score_stride,
        )?;
        softmax(queue, heads, rows, past, scores)?;
        #[rustfmt::skip]
        gemm_batched(
            queue, false, false, heads, rows, size, seen,
            1.0, scores, pitch, score_stride, values, size, cache_stride, 0.0, attended, width, size,
        )?;
        Ok(())
    }
}
