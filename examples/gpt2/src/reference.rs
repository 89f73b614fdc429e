//! GPT-2 in plain Rust and `f64`, one token at a time. It says what is right.

use crate::checkpoint::Checkpoint;

pub struct Reference<'a> {
    checkpoint: &'a Checkpoint,
    /// For each layer, the query, key and value of each token so far.
    seen: Vec<Vec<Vec<f64>>>,
    /// What the last layer made of the last token.
    state: Vec<f64>,
}

impl<'a> Reference<'a> {
    pub fn new(checkpoint: &'a Checkpoint) -> Self {
        Self { checkpoint, seen: vec![Vec::new(); checkpoint.config.layers as usize], state: Vec::new() }
    }

    pub fn push(&mut self, token: u32) {
        let width = self.checkpoint.config.width as usize;
        let row = |table, at: usize| self.tensor(table, "weight")[at * width..][..width].iter().map(|x| f64::from(*x));
        let mut x = added(row("wte", token as usize).collect(), row("wpe", self.seen[0].len()));
        for layer in 0..self.seen.len() {
            let name = |step| format!("h.{layer}.{step}");
            let qkv = self.linear(&name("attn.c_attn"), &self.norm(&name("ln_1"), &x));
            self.seen[layer].push(qkv);
            x = added(x, self.linear(&name("attn.c_proj"), &self.attention(&self.seen[layer])));
            let hidden = self.linear(&name("mlp.c_fc"), &self.norm(&name("ln_2"), &x));
            x = added(x, self.linear(&name("mlp.c_proj"), &hidden.into_iter().map(gelu).collect::<Vec<_>>()));
        }
        self.state = x;
    }

    /// How likely each token is to come next.
    pub fn logits(&self) -> Vec<f64> {
        self.product("wte", &self.norm("ln_f", &self.state))
    }

    fn tensor(&self, step: &str, part: &str) -> &'a [f32] {
        &self.checkpoint.tensors[&format!("{step}.{part}")]
    }

    fn product(&self, step: &str, x: &[f64]) -> Vec<f64> {
        self.tensor(step, "weight").chunks(x.len()).map(|row| dot(row, x)).collect()
    }

    fn linear(&self, step: &str, x: &[f64]) -> Vec<f64> {
        added(self.product(step, x), self.tensor(step, "bias").iter().copied())
    }

    fn norm(&self, step: &str, x: &[f64]) -> Vec<f64> {
        let mean = x.iter().sum::<f64>() / x.len() as f64;
        let variance = x.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / x.len() as f64;
        let deviation = (variance + f64::from(self.checkpoint.config.epsilon)).sqrt();
        let scaled =
            x.iter().zip(self.tensor(step, "weight")).map(|(x, gain)| (x - mean) / deviation * f64::from(*gain));
        added(scaled.collect(), self.tensor(step, "bias").iter().copied())
    }

    fn attention(&self, seen: &[Vec<f64>]) -> Vec<f64> {
        let width = self.checkpoint.config.width as usize;
        let size = width / self.checkpoint.config.heads as usize;
        let mut out = Vec::new();
        for head in (0..width).step_by(size) {
            let query = &seen[seen.len() - 1][head..][..size];
            let scores = seen.iter().map(|qkv| dot(query, &qkv[width + head..]) / (size as f64).sqrt());
            let greatest = scores.clone().fold(f64::MIN, f64::max);
            let weights: Vec<f64> = scores.map(|score| (score - greatest).exp()).collect();
            let total: f64 = weights.iter().sum();
            for at in head..head + size {
                out.push(seen.iter().zip(&weights).map(|(qkv, weight)| weight / total * qkv[2 * width + at]).sum());
            }
        }
        out
    }
}

fn dot(a: &[impl Copy + Into<f64>], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (*a).into() * b).sum()
}

fn added(a: Vec<f64>, b: impl IntoIterator<Item: Into<f64>>) -> Vec<f64> {
    a.into_iter().zip(b).map(|(a, b)| a + b.into()).collect()
}

fn gelu(x: f64) -> f64 {
    0.5 * x * (1.0 + ((2.0 / std::f64::consts::PI).sqrt() * (x + 0.044715 * x.powi(3))).tanh())
}
