"""GPT-2 in NumPy, as fast as we could make it: a key-value cache, work in place, and logits for the last token only."""

import json
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

Array = NDArray[np.float32]


def load_tensors(folder: Path) -> dict[str, Array]:
    """Each matrix has a row for each of its outputs."""
    stored = load_file(folder / "model.safetensors")
    tensors = {name.removeprefix("transformer."): tensor for name, tensor in stored.items()}
    return {
        name: np.array(tensor.T if name.startswith("h.") else tensor, np.float32, order="C")
        for name, tensor in tensors.items()
        if not name.endswith((".attn.bias", ".attn.masked_bias"))
    }


class Model:
    def __init__(self, folder: Path, is_by_inputs: bool) -> None:
        """With `is_by_inputs`, a layer's matrices have a row for each input. OpenBLAS may be faster on either layout."""
        config = json.loads((folder / "config.json").read_text())
        self.layers, self.heads, self.epsilon = config["n_layer"], config["n_head"], config["layer_norm_epsilon"]
        self.tensors = {
            name: (np.ascontiguousarray(tensor.T) if is_by_inputs else tensor.T) if name.startswith("h.") else tensor
            for name, tensor in load_tensors(folder).items()
        }
        shape = (self.layers, self.heads, config["n_positions"], config["n_embd"] // self.heads)
        self.keys, self.values = np.zeros(shape, np.float32), np.zeros(shape, np.float32)

    def norm(self, name: str, x: Array) -> Array:
        out: Array = x - x.sum(-1, keepdims=True) / x.shape[-1]
        out /= np.sqrt(np.vecdot(out, out) / x.shape[-1] + self.epsilon)[:, None]
        out *= self.tensors[f"{name}.weight"]
        out += self.tensors[f"{name}.bias"]
        return out

    def linear(self, name: str, x: Array) -> Array:
        out: Array = x @ self.tensors[f"{name}.weight"]
        out += self.tensors[f"{name}.bias"]
        return out

    def attend(self, layer: int, past: int, qkv: Array, mask: Array) -> Array:
        rows, end = len(qkv), past + len(qkv)
        q, k, v = qkv.reshape(rows, 3, self.heads, -1).transpose(1, 2, 0, 3)
        self.keys[layer, :, past:end], self.values[layer, :, past:end] = k, v
        scores = (q * q.shape[-1] ** -0.5) @ self.keys[layer, :, :end].transpose(0, 2, 1)
        if rows > 1:
            scores += mask
        scores -= scores.max(-1, keepdims=True)
        np.exp(scores, out=scores)
        out: Array = scores @ self.values[layer, :, :end]
        out /= scores.sum(-1, keepdims=True)
        return out.transpose(1, 0, 2).reshape(rows, -1)

    def next_token(self, tokens: list[int], past: int) -> int:
        rows = len(tokens)
        x = self.tensors["wte.weight"][tokens] + self.tensors["wpe.weight"][past : past + rows]
        mask = np.triu(np.full((rows, past + rows), -np.inf, np.float32), past + 1)
        for layer in range(self.layers):
            qkv = self.linear(f"h.{layer}.attn.c_attn", self.norm(f"h.{layer}.ln_1", x))
            x += self.linear(f"h.{layer}.attn.c_proj", self.attend(layer, past, qkv, mask))
            hidden = self.linear(f"h.{layer}.mlp.c_fc", self.norm(f"h.{layer}.ln_2", x))
            x += self.linear(f"h.{layer}.mlp.c_proj", gelu(hidden))
        return int(np.argmax(self.tensors["wte.weight"] @ self.norm("ln_f", x[-1:])[0]))

    def generate(self, prompt: list[int], count: int) -> tuple[list[int], float, float]:
        """The tokens, the seconds until the first, and the seconds for each further one."""
        start = time.perf_counter()
        tokens = [self.next_token(prompt, 0)]
        first = time.perf_counter()
        for past in range(len(prompt), len(prompt) + count - 1):
            tokens.append(self.next_token(tokens[-1:], past))
        return tokens, first - start, (time.perf_counter() - first) / (count - 1)


def gelu(x: Array) -> Array:
    out: Array = x * x
    out *= 0.044715 * 0.7978845608
    out += 0.7978845608
    out *= x
    np.tanh(out, out=out)
    out += 1
    out *= x
    out *= 0.5
    return out
