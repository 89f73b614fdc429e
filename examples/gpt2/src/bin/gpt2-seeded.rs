//! Checks a tiny seeded model against the reference. It needs no files, and so suits CI or a machine with no network.

use anyhow::{Result, ensure};
use gpt2::{Checkpoint, Config, Model, Precision};
use std::collections::HashSet;
use tune_runtime::Queue;

const TINY: Config =
    Config { layers: 2, heads: 3, width: 48, hidden: 80, positions: 140, vocabulary: 211, epsilon: 1e-5 };

fn main() -> Result<()> {
    let (queue, checkpoint) = (Queue::open()?, Checkpoint::seeded(TINY, 1));
    for precision in [Precision::F32, Precision::F16] {
        let mut model = Model::new(&queue, &checkpoint, precision)?;
        let (mut worst, mut seen) = (0.0f64, HashSet::new());
        // The first prompt is read in two parts, and its text takes the last position. The others find the cache in use.
        for length in [131, 1, 14] {
            let prompt: Vec<u32> = (1..=length).map(|at| at * at * 37 % TINY.vocabulary).collect();
            let mut written = Vec::new();
            model.generate(&prompt, 9, |token| {
                written.push(token);
                Ok(true)
            })?;
            worst = worst.max(gpt2::check(&mut model, &checkpoint, &prompt, &written)?);
            seen.extend(written);
        }
        ensure!(seen.len() > 9, "the model repeats itself, so its tokens show little");
        println!("verified: {precision:?} on {}, with logits within {worst:.0e}", queue.device());
    }
    Ok(())
}
