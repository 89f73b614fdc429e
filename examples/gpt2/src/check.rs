//! Compares the device's model with the plain one.

use crate::checkpoint::Checkpoint;
use crate::model::Model;
use crate::reference::Reference;
use anyhow::{Result, ensure};

/// How far a logit may be off, as a share of the largest in size.
const TOLERANCE: f64 = 1e-4;

/// Checks the logits from which `model` chose each token of `written` after `prompt`, and that the reference chooses the
/// same tokens. Gives the greatest error.
pub fn check(model: &mut Model, checkpoint: &Checkpoint, prompt: &[u32], written: &[u32]) -> Result<f64> {
    let checkpoint = checkpoint.rounded_to(model.precision());
    let (mut reference, mut worst) = (Reference::new(&checkpoint), 0.0f64);
    for (at, &token) in written.iter().enumerate() {
        if at == 0 {
            model.begin(prompt)?;
            prompt.iter().for_each(|token| reference.push(*token));
        } else {
            model.advance()?;
            reference.push(written[at - 1]);
        }
        let (got, right) = (model.logits()?, reference.logits());
        let largest = right.iter().fold(0.0, |most, logit| logit.abs().max(most));
        for (other, (got, right)) in got.into_iter().zip(&right).enumerate() {
            let error = (f64::from(got) - right).abs() / largest;
            ensure!(error <= TOLERANCE, "for new token {at}, logit {other} is {got}, and should be {right}");
            worst = worst.max(error);
        }
        let best = (0..right.len()).fold(0, |best, other| if right[other] > right[best] { other } else { best });
        ensure!(token as usize == best, "new token {at} is {token}, and should be {best}");
    }
    Ok(worst)
}
