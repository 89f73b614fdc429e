"""Times the example beside a peer. The sides take turns, and must write the same tokens. `bench/run` starts this."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import llama_model
import numpy_model
from huggingface_hub import snapshot_download
from threadpoolctl import threadpool_limits
from tokenizers import Tokenizer

PROMPT_TOKENS, NEW_TOKENS = 128, 33
THREADS = sorted({1, len(os.sched_getaffinity(0))})

# The seconds of each thing that a side has timed in one turn.
Seconds = dict[str, float]


def promising(settings: dict[str, Callable[[], Seconds]]) -> dict[str, Callable[[], Seconds]]:
    """The settings that, in two turns, come within 30% of the best at something."""
    trials = [(name, turn()) for _ in range(2) for name, turn in settings.items()]
    best = {
        what: min(seconds[what] for _, seconds in trials) for what in ["decoding", "prompt"] if what in trials[0][1]
    }
    return {name: settings[name] for name, seconds in trials if any(seconds[what] < 1.3 * best[what] for what in best)}


class Race:
    def __init__(self, folder: Path, rounds: int) -> None:
        self.folder, self.rounds = folder, rounds
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
        self.prompt: list[int] = self.tokenizer.encode(Path(__file__).with_name("prompt.txt").read_text()).ids
        del self.prompt[PROMPT_TOKENS:]
        self.text: str | None = None

    def agree(self, side: str, text: str) -> None:
        if self.text is None:
            self.text = text.rstrip()
        if text.rstrip() != self.text:
            raise SystemExit(f"{side} wrote {text!r}, and not {self.text!r}")

    def ours(self, timer: Path, precision: str) -> Callable[[], Seconds]:
        process = subprocess.Popen([timer, self.folder, precision], stdin=subprocess.PIPE, stdout=subprocess.PIPE)

        def turn() -> Seconds:
            assert process.stdin and process.stdout
            process.stdin.write(" ".join(map(str, [NEW_TOKENS, *self.prompt, "\n"])).encode())
            process.stdin.flush()
            line = process.stdout.readline()
            if not line:
                raise SystemExit(f"{timer} failed")
            answer = json.loads(line)
            self.agree(timer.name, self.tokenizer.decode(answer["tokens"]))
            return dict(answer["seconds"])

        return turn

    def numpy(self, model: numpy_model.Model, threads: int) -> Seconds:
        with threadpool_limits(threads):
            # This wakes its threads.
            model.next_token(self.prompt[:1], 0)
            tokens, prompt, decoding = model.generate(self.prompt, NEW_TOKENS)
        self.agree("NumPy", self.tokenizer.decode(tokens))
        # They go on spinning for a while.
        time.sleep(0.2 if threads > 1 else 0)
        return {"prompt": prompt, "decoding": decoding}

    def run(self, ours: Callable[[], Seconds], peers: dict[str, Callable[[], Seconds]]) -> None:
        """Compares with whichever of a peer's settings is fastest, in the median, at each thing."""
        peers = promising(peers)
        sides = {"ours": ours} | peers
        # This warms it up.
        ours()
        rounds = [{name: turn() for name, turn in sides.items()} for _ in range(self.rounds)]

        def median(side: str, what: str) -> float:
            return 1e3 * statistics.median(turns[side][what] for turns in rounds)

        for what in ["decoding", "prompt"]:
            if timed := [name for name in peers if what in rounds[0][name]]:
                best = min(timed, key=partial(median, what=what))
                ratios = [turns[best][what] / turns["ours"][what] for turns in rounds]
                print(
                    f"  {what}: {median('ours', what):.2f} ms, beside {median(best, what):.2f} ms for {best}:"
                    f" {statistics.median(ratios):.2f} times as fast ({min(ratios):.2f} to {max(ratios):.2f})"
                )
        decoding, reading, launching = (median("ours", what) for what in ["decoding", "reading", "launching"])
        print(
            f"  floors: {reading:.2f} ms to read the weights and {launching:.2f} ms for the launches;"
            f" decoding takes {decoding / (reading + launching):.2f} times their sum"
        )


def beside_numpy(race: Race, timers: Path) -> None:
    print("f32, beside NumPy")
    peers: dict[str, Callable[[], Seconds]] = {}
    for layout in ["inputs", "outputs"]:
        model = numpy_model.Model(race.folder, is_by_inputs=layout == "inputs")
        peers |= {f"rows of {layout}, threads = {count}": partial(race.numpy, model, count) for count in THREADS}
    race.run(race.ours(timers / "recorded", "f32"), peers)


def beside_llama(race: Race, timers: Path) -> None:
    print("f16, beside llama.cpp")
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "model.gguf"
        llama_model.write_gguf(race.folder, model)
        text, instructions = llama_model.complete(model, race.tokenizer.decode(race.prompt), NEW_TOKENS)
        race.agree("llama.cpp", text)
        print(f"  it was compiled for {instructions}")

        def turn(flags: str) -> Seconds:
            return {"decoding": llama_model.seconds_per_token(model, PROMPT_TOKENS, NEW_TOKENS - 1, flags.split())}

        settings = [f"--threads {count} --flash-attn {flash}" for count in THREADS for flash in [0, 1]]
        race.run(race.ours(timers / "recorded", "f16"), {flags: partial(turn, flags) for flags in settings})


def beside_unrecorded(race: Race, timers: Path) -> None:
    for precision in ["f32", "f16"]:
        print(f"{precision}, beside the same program without its recording")
        race.text = None
        race.run(race.ours(timers / "recorded", precision), {"that": race.ours(timers / "unrecorded", precision)})


def main() -> None:
    comparisons = {"numpy": beside_numpy, "llama": beside_llama, "unrecorded": beside_unrecorded}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("timers", type=Path, help="the folder with the two builds of gpt2-timer")
    parser.add_argument("peer", choices=comparisons)
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a name on huggingface.co, or a folder")
    parser.add_argument("--rounds", type=int, help="15, or 5 beside llama.cpp, whose turns are long")
    arguments = parser.parse_args()
    folder = Path(arguments.model)
    if not folder.is_dir():
        files = ["config.json", "model.safetensors", "tokenizer.json"]
        folder = Path(snapshot_download(arguments.model, allow_patterns=files))
    rounds = arguments.rounds or (5 if arguments.peer == "llama" else 15)
    comparisons[arguments.peer](Race(folder, rounds), arguments.timers)


if __name__ == "__main__":
    main()
