//! Runs the program on the real model, which it downloads, and on files that are wrong.

use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::json;
use std::fs;
use std::process::Command;
use tempfile::TempDir;

/// Whether it succeeded, and all that it printed.
fn gpt2(arguments: &[&str]) -> (bool, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_gpt2")).args(arguments).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(!text.contains("panicked"), "{text}");
    (output.status.success(), text)
}

#[track_caller]
fn assert_refused(arguments: &[&str], cause: &str) {
    let (is_ok, text) = gpt2(arguments);
    assert!(!is_ok && text.contains(cause), "no `{cause}` in: {text}");
}

/// llama.cpp writes this text too.
#[test]
fn distilgpt2_has_the_logits_and_the_tokens_of_the_reference() {
    for precision in ["f32", "f16"] {
        let (is_ok, text) =
            gpt2(&["The history of the city begins", "--tokens", "12", "--check", "--precision", precision]);
        assert!(is_ok && text.starts_with(" with the arrival of the first settlers in the area."), "{text}");
        assert!(text.contains("verified: 12 tokens"), "{text}");
    }
    // This prompt is read in two parts.
    let (is_ok, text) =
        gpt2(&[concat!(include_str!("../bench/prompt.txt"), "still there."), "--tokens", "8", "--check"]);
    assert!(is_ok && text.contains("verified: 8 tokens"), "{text}");
}

/// A model of one layer, in which every weight has these bytes. Its tokenizer knows the letters from a to d.
fn small_model(dtype: Dtype, weight: &[u8]) -> TempDir {
    let folder = TempDir::new().unwrap();
    let config = json!({
        "model_type": "gpt2", "n_layer": 1, "n_head": 2, "n_embd": 6, "n_positions": 8, "vocab_size": 3,
        "layer_norm_epsilon": 1e-5,
    });
    let bytes = json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true});
    let letters = json!({"type": "BPE", "vocab": {"a": 0, "b": 1, "c": 2, "d": 3}, "merges": []});
    let tokenizer = json!({"version": "1.0", "added_tokens": [], "model": letters, "decoder": bytes});

    let sizes = gpt2::Config { layers: 1, heads: 2, width: 6, hidden: 24, positions: 8, vocabulary: 3, epsilon: 1e-5 };
    let data = weight.repeat(6 * 24);
    let tensors = sizes.tensors().map(|mut tensor| {
        if tensor.name.starts_with("h.") {
            tensor.shape.reverse();
        }
        let len = weight.len() * tensor.shape.iter().product::<usize>();
        (tensor.name, TensorView::new(dtype, tensor.shape, &data[..len]).unwrap())
    });
    fs::write(folder.path().join("config.json"), config.to_string()).unwrap();
    fs::write(folder.path().join("tokenizer.json"), tokenizer.to_string()).unwrap();
    fs::write(folder.path().join("model.safetensors"), safetensors::serialize(tensors, None).unwrap()).unwrap();
    folder
}

fn path(folder: &TempDir) -> &str {
    folder.path().to_str().unwrap()
}

#[test]
fn a_folder_may_hold_any_sizes_and_any_float() {
    for (dtype, one) in [(Dtype::F32, &1f32.to_le_bytes()[..]), (Dtype::F16, &[0, 0x3c]), (Dtype::BF16, &[0x80, 0x3f])]
    {
        let (is_ok, text) = gpt2(&["cb", "--tokens", "6", "--check", "--model", path(&small_model(dtype, one))]);
        assert!(is_ok && text.starts_with("aaaaaa\nverified"), "{text}");
    }
}

#[test]
fn a_prompt_that_the_model_cannot_take_is_named() {
    let folder = small_model(Dtype::F32, &[0; 4]);
    for (prompt, cause) in [("", "is empty"), ("abcabca", "7 tokens and 2 more"), ("ad", "has token 3")] {
        assert_refused(&[prompt, "--tokens", "2", "--model", path(&folder)], cause);
    }
}

#[test]
fn a_file_that_is_missing_or_cut_short_is_named() {
    for file in ["config.json", "tokenizer.json", "model.safetensors"] {
        let folder = small_model(Dtype::F32, &[0; 4]);
        let file = folder.path().join(file);
        let whole = fs::read(&file).unwrap();
        for len in [0, 20, whole.len() - 1] {
            fs::write(&file, &whole[..len]).unwrap();
            assert_refused(&["a", "--model", path(&folder)], &format!("cannot use {}", file.display()));
        }
        fs::remove_file(&file).unwrap();
        assert_refused(&["a", "--model", path(&folder)], &format!("cannot read {}", file.display()));
    }
    assert_refused(&["a", "--model", "./nowhere"], "neither a folder nor a name");
}

#[test]
fn another_model_is_named() {
    for (key, value, cause) in [
        ("model_type", json!("llama"), "`model_type` is \"llama\""),
        ("activation_function", json!("relu"), "`activation_function` is \"relu\""),
        ("n_layer", json!(u32::MAX), "lacks the tensor `h.1.ln_1.weight`"),
        ("n_embd", json!(8), "`wte.weight` has the shape [3, 6], and config.json says [3, 8]"),
        ("n_head", json!(4), "4 heads cannot share"),
        ("n_head", json!(0), "`n_head` is 0"),
    ] {
        let folder = small_model(Dtype::F32, &[0; 4]);
        let file = folder.path().join("config.json");
        let mut config: serde_json::Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
        config[key] = value;
        fs::write(file, config.to_string()).unwrap();
        assert_refused(&["a", "--model", path(&folder)], cause);
    }
    let refused = |dtype, weight, cause| {
        assert_refused(&["a", "--tokens", "2", "--model", path(&small_model(dtype, weight))], cause)
    };
    refused(Dtype::I8, &[1], "holds I8");
    refused(Dtype::F32, &[0xff; 4], "every logit is NaN");
}
