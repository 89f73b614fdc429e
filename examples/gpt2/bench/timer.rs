//! Times the model for compare.py. It answers each line of input, a count and a prompt's tokens, with a line of JSON.

use anyhow::{Result, bail};
use gpt2::{Config, Model, Precision, pretrained};
use serde_json::json;
use std::time::Instant;
use tune_runtime::{Buffer, Queue};

/// What a token must cost at least.
struct Floors {
    /// As many bytes as the model's matrices have.
    weights: Buffer<f32>,
    x: Buffer<f32>,
    y: Buffer<f32>,
    launches: u32,
}

impl Floors {
    fn new(queue: &Queue, config: Config, precision: Precision) -> Result<Self> {
        let matrices = config.tensors().filter(|tensor| tensor.is_matrix);
        let numbers: usize = matrices.map(|tensor| tensor.shape.iter().product::<usize>()).sum();
        let weights = queue.upload(&vec![1.0; if precision == Precision::F16 { numbers / 2 } else { numbers }])?;
        let (x, y) = (queue.zeros(1024)?, queue.zeros(weights.len() / 1024)?);
        Ok(Self { weights, x, y, launches: 9 * config.layers + 4 })
    }

    /// The seconds in which one launch reads the weights, by the faster of two kernels.
    fn reading(&mut self, queue: &Queue) -> Result<f64> {
        let (len, Self { weights, x, y, .. }) = (self.weights.len() as u32, self);
        let by_sum = mean_seconds(queue, 8, || tune_kernels::sum(queue, len, weights, y))?;
        let by_gemv = mean_seconds(queue, 8, || tune_kernels::gemv(queue, len / 1024, 1024, 1.0, weights, x, 0.0, y))?;
        Ok(by_sum.min(by_gemv))
    }

    /// The seconds for a token's number of launches, on one number each.
    fn launching(&mut self, queue: &Queue) -> Result<f64> {
        let launch = || tune_kernels::axpy(queue, 1, 1.0, &self.x, &mut self.y);
        Ok(mean_seconds(queue, 8 * self.launches, launch)? * f64::from(self.launches))
    }
}

fn mean_seconds(queue: &Queue, count: u32, mut enqueue: impl FnMut() -> tune_runtime::Result<()>) -> Result<f64> {
    let start = Instant::now();
    (0..count).try_for_each(|_| enqueue())?;
    queue.finish()?;
    Ok(start.elapsed().as_secs_f64() / f64::from(count))
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (folder, precision) = match &arguments[..] {
        [folder, precision] if precision == "f32" => (folder, Precision::F32),
        [folder, precision] if precision == "f16" => (folder, Precision::F16),
        _ => bail!("usage: gpt2-timer MODEL f32|f16"),
    };
    let (queue, checkpoint) = (Queue::open()?, pretrained::load(folder)?.checkpoint);
    let mut model = Model::new(&queue, &checkpoint, precision)?;
    let mut floors = Floors::new(&queue, checkpoint.config, precision)?;
    drop(checkpoint);

    for line in std::io::stdin().lines() {
        let numbers = line?.split_whitespace().map(str::parse).collect::<Result<Vec<u32>, _>>()?;
        let [count @ 2..=u32::MAX, prompt @ ..] = &numbers[..] else {
            bail!("a line begins with a count of 2 or more")
        };
        let (start, mut tokens, mut times) = (Instant::now(), Vec::new(), Vec::new());
        model.generate(prompt, *count, |token| {
            tokens.push(token);
            times.push(start.elapsed().as_secs_f64());
            Ok(true)
        })?;
        let decoding = (times[times.len() - 1] - times[0]) / f64::from(count - 1);
        let (reading, launching) = (floors.reading(&queue)?, floors.launching(&queue)?);
        let seconds = json!({"prompt": times[0], "decoding": decoding, "reading": reading, "launching": launching});
        println!("{}", json!({"tokens": tokens, "seconds": seconds}));
    }
    Ok(())
}
