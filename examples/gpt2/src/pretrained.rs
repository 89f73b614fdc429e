//! Reads a model and its tokenizer as Hugging Face keeps them.

use crate::checkpoint::{Checkpoint, Config, Tensor};
use anyhow::{Context, Result, anyhow, bail, ensure};
use safetensors::{Dtype, SafeTensorError, SafeTensors};
use serde_json::{Value, json};
use std::fs;
use std::path::{Path, PathBuf};
use tokenizers::Tokenizer;
use tune_runtime::{bf16, f16};

pub struct Pretrained {
    pub checkpoint: Checkpoint,
    pub tokenizer: Tokenizer,
    /// The token with which the model ends a text.
    pub last_token: Option<u32>,
}

/// `model` is a folder, or else a name on huggingface.co.
pub fn load(model: &str) -> Result<Pretrained> {
    let (config, last_token) = read(model, "config.json", parse_config)?;
    let tokenizer =
        read(model, "tokenizer.json", |bytes| tokenizers::from_bytes(bytes).map_err(anyhow::Error::from_boxed))?;
    let checkpoint = read(model, "model.safetensors", |bytes| parse_tensors(bytes, config))?;
    Ok(Pretrained { checkpoint, tokenizer, last_token })
}

fn read<T>(model: &str, file: &str, parse: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    let path = if Path::new(model).is_dir() { Path::new(model).join(file) } else { download(model, file)? };
    let bytes = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
    parse(&bytes).with_context(|| format!("cannot use {}", path.display()))
}

/// A file that is in Hugging Face's cache is not asked for again.
fn download(model: &str, file: &str) -> Result<PathBuf> {
    let is_name = |part: &str| part.starts_with(char::is_alphanumeric) && !part.contains('/');
    let Some((owner, name)) = model.split_once('/').filter(|(owner, name)| is_name(owner) && is_name(name)) else {
        bail!("`{model}` is neither a folder nor a name on huggingface.co, such as distilbert/distilgpt2");
    };
    let repository = hf_hub::HFClientSync::new()?.model(owner, name);
    let get = |is_cached| repository.download_file().filename(file).local_files_only(is_cached).send();
    get(true)
        .or_else(|_| get(false))
        .with_context(|| format!("`{model}` is not a folder, and its {file} did not download"))
}

fn parse_config(bytes: &[u8]) -> Result<(Config, Option<u32>)> {
    let all: Value = serde_json::from_slice(bytes)?;
    // Any other value asks for other arithmetic.
    for (key, ours) in [
        ("model_type", json!("gpt2")),
        ("activation_function", json!("gelu_new")),
        ("scale_attn_weights", json!(true)),
        ("scale_attn_by_inverse_layer_idx", json!(false)),
        ("tie_word_embeddings", json!(true)),
    ] {
        let theirs = all.get(key).unwrap_or(&ours);
        ensure!(*theirs == ours, "its `{key}` is {theirs}, and this program runs only {ours}");
    }
    let number = |key: &str| all[key].as_u64().and_then(|number| u32::try_from(number).ok());
    let size = |key| {
        number(key).filter(|size| *size > 0).with_context(|| format!("its `{key}` is {}, which is no size", all[key]))
    };
    let (heads, width) = (size("n_head")?, size("n_embd")?);
    ensure!(width % heads == 0, "its `n_embd` is {width}, which {heads} heads cannot share equally");
    let epsilon = all["layer_norm_epsilon"].as_f64().map(|epsilon| epsilon as f32).filter(|epsilon| *epsilon > 0.0);
    let config = Config {
        layers: size("n_layer")?,
        heads,
        width,
        hidden: if all["n_inner"].is_null() { width.saturating_mul(4) } else { size("n_inner")? },
        positions: size("n_positions")?,
        vocabulary: size("vocab_size")?,
        epsilon: epsilon.context("its `layer_norm_epsilon` is no number above zero")?,
    };
    Ok((config, number("eos_token_id")))
}

fn parse_tensors(bytes: &[u8], config: Config) -> Result<Checkpoint> {
    let file = SafeTensors::deserialize(bytes).map_err(|error| match error {
        SafeTensorError::MetadataIncompleteBuffer => anyhow!("it is not as long as its header says: was it cut short?"),
        other => anyhow!("it is cut short, or is no safetensors file: {other}"),
    })?;
    let tensors = config.tensors().map(|tensor| Ok((tensor.name.clone(), values_of(&file, tensor)?)));
    Ok(Checkpoint { config, tensors: tensors.collect::<Result<_>>()? })
}

fn values_of(file: &SafeTensors, Tensor { name, mut shape, is_matrix }: Tensor) -> Result<Vec<f32>> {
    let stored = file.tensor(&name).or_else(|_| file.tensor(&format!("transformer.{name}")));
    let stored = stored.ok().with_context(|| format!("it lacks the tensor `{name}`"))?;
    // In the file, a layer's matrix has a row for each input.
    let is_transposed = is_matrix && name.starts_with("h.");
    if is_transposed {
        shape.reverse();
    }
    ensure!(stored.shape() == shape, "`{name}` has the shape {:?}, and config.json says {shape:?}", stored.shape());
    let bytes = stored.data();
    let values: Vec<f32> = match stored.dtype() {
        Dtype::F32 => bytes.as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes)).collect(),
        Dtype::F16 => bytes.as_chunks().0.iter().map(|bytes| f16::from_le_bytes(*bytes).into()).collect(),
        Dtype::BF16 => bytes.as_chunks().0.iter().map(|bytes| bf16::from_le_bytes(*bytes).into()).collect(),
        other => bail!("`{name}` holds {other}, and this program reads only F32, F16 and BF16"),
    };
    if !is_transposed {
        return Ok(values);
    }
    Ok((0..shape[1]).flat_map(|column| values[column..].iter().step_by(shape[1])).copied().collect())
}
