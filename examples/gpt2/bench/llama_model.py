"""GPT-2 in llama.cpp, with its matrices as f16."""

import json
import re
import subprocess
from pathlib import Path

import gguf
import numpy as np
from numpy_model import load_tensors


def write_gguf(folder: Path, path: Path) -> None:
    config = json.loads((folder / "config.json").read_text())
    writer = gguf.GGUFWriter(path, "gpt2")
    writer.add_block_count(config["n_layer"])
    writer.add_context_length(config["n_positions"])
    writer.add_embedding_length(config["n_embd"])
    writer.add_feed_forward_length(4 * config["n_embd"])
    writer.add_head_count(config["n_head"])
    writer.add_layer_norm_eps(config["layer_norm_epsilon"])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)

    vocabulary = json.loads((folder / "tokenizer.json").read_text())["model"]["vocab"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GPT2, config["n_layer"])
    for name, tensor in load_tensors(folder).items():
        is_half = tensor.ndim == 2 and name != "wpe.weight"
        theirs = names.get_name(f"transformer.{name}", (".weight", ".bias"))
        writer.add_tensor(theirs, tensor.astype(np.float16) if is_half else tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def run(*command: object) -> subprocess.CompletedProcess[str]:
    words = [str(word) for word in command]
    done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(f"{words[0]} failed:\n{done.stderr}")
    return done


def complete(model: Path, prompt: str, count: int) -> tuple[str, str]:
    """The text that it writes after a prompt, always taking the likeliest token, and the instructions that it uses."""
    flags = ["--temp", 0, "--no-display-prompt", "--no-conversation"]
    done = run("llama-completion", "--model", model, "--prompt", prompt, "--predict", count, *flags)
    return done.stdout, ", ".join(re.findall(r"\b((?:S?SSE|AVX|F16C|FMA|NEON|SVE)\w*) = 1", done.stderr))


def seconds_per_token(model: Path, past: int, count: int, flags: list[str]) -> float:
    """By its own benchmark, which chooses no tokens. The first of two runs warms it up."""
    sizes = ["--n-prompt", 0, "--n-depth", past, "--n-gen", count, "--repetitions", 2]
    (result,) = json.loads(run("llama-bench", "--model", model, *sizes, *flags, "--output", "json").stdout)
    return float(result["samples_ns"][-1]) / 1e9 / count
