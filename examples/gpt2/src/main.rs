//! Continues a text.

use anyhow::{Error, Result};
use clap::Parser;
use gpt2::pretrained::{self, Pretrained};
use gpt2::{Model, Precision};
use std::io::{self, Write};
use std::process::ExitCode;
use tokenizers::{DecodeOptions, EncodeOptions};
use tune_runtime::Queue;

/// Continues a text with GPT-2, always taking the likeliest token.
#[derive(Parser)]
struct Arguments {
    /// The text to continue
    prompt: String,
    /// A name on huggingface.co, or a folder with config.json, tokenizer.json and model.safetensors
    #[arg(long, default_value = "distilbert/distilgpt2")]
    model: String,
    /// The most tokens to write
    #[arg(long, default_value_t = 32)]
    tokens: u32,
    /// How to store the matrices. With f16 a token reads half as much. With f32,f16 the text is written in each
    #[arg(long, value_delimiter = ',', default_value = "f32")]
    precision: Vec<Precision>,
    /// Then compare every logit and token with those of a plain Rust model
    #[arg(long)]
    check: bool,
}

fn run(arguments: Arguments) -> Result<()> {
    let pretrained @ Pretrained { checkpoint, tokenizer, .. } = &pretrained::load(&arguments.model)?;
    let encoded =
        tokenizer.encode(arguments.prompt.as_str(), &EncodeOptions::default()).wait().map_err(Error::from_boxed)?;
    let prompt = encoded.first().map_or(&[][..], |encoding| encoding.ids());
    let queue = Queue::open()?;
    for precision in arguments.precision {
        let mut model = Model::new(&queue, checkpoint, precision)?;
        let written = write_text(&mut model, pretrained, prompt, arguments.tokens)?;
        if arguments.check {
            let error = gpt2::check(&mut model, checkpoint, prompt, &written)?;
            eprintln!("verified: {} tokens are the reference's, and the logits are within {error:.0e}", written.len());
        }
    }
    Ok(())
}

/// Prints each token as it comes, and gives them all.
fn write_text(model: &mut Model, pretrained: &Pretrained, prompt: &[u32], count: u32) -> Result<Vec<u32>> {
    let mut decoder = pretrained.tokenizer.decode_stream(prompt.to_vec(), DecodeOptions::default());
    let (mut out, mut written) = (io::stdout(), Vec::new());
    model.generate(prompt, count, |token| {
        written.push(token);
        if Some(token) == pretrained.last_token {
            return Ok(false);
        }
        // A token may be only a part of a character.
        write!(out, "{}", decoder.step(&[token]).map_err(Error::from_boxed)?.unwrap_or_default())?;
        out.flush()?;
        Ok(true)
    })?;
    writeln!(out)?;
    Ok(written)
}

fn main() -> ExitCode {
    let outcome = run(Arguments::parse()).inspect_err(|error| eprintln!("error: {error:#}"));
    if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
