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
    /// Store the matrices as f16, which halves what each token reads
    #[arg(long)]
    f16: bool,
    /// Then compare every logit and token with those of a plain Rust model
    #[arg(long)]
    check: bool,
}

fn run(arguments: Arguments) -> Result<()> {
    let Pretrained { checkpoint, tokenizer, last_token } = pretrained::load(&arguments.model)?;
    let encoded =
        tokenizer.encode(arguments.prompt.as_str(), &EncodeOptions::default()).wait().map_err(Error::from_boxed)?;
    let prompt = encoded.first().map_or(&[][..], |encoding| encoding.ids());
    let precision = if arguments.f16 { Precision::F16 } else { Precision::F32 };
    let mut model = Model::new(&Queue::open()?, &checkpoint, precision)?;

    let mut decoder = tokenizer.decode_stream(prompt.to_vec(), DecodeOptions::default());
    let (mut out, mut written) = (io::stdout(), Vec::new());
    model.generate(prompt, arguments.tokens, |token| {
        written.push(token);
        if Some(token) == last_token {
            return Ok(false);
        }
        // A token may be only a part of a character.
        write!(out, "{}", decoder.step(&[token]).map_err(Error::from_boxed)?.unwrap_or_default())?;
        out.flush()?;
        Ok(true)
    })?;
    writeln!(out)?;

    if arguments.check {
        let error = gpt2::check(&mut model, checkpoint, prompt, &written)?;
        eprintln!("verified: {} tokens are the reference's, and its logits are within {error:.0e}", written.len());
    }
    Ok(())
}

fn main() -> ExitCode {
    let outcome = run(Arguments::parse()).inspect_err(|error| eprintln!("error: {error:#}"));
    if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
