"""Run rolecast on a GPU with real weights, compare it with the CPU and PyTorch, and print every figure.

`--device cpu` rehearses the same steps without a GPU. A rerun resumes the recipes in the work directory.
"""

import argparse
import gzip
import json
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from huggingface_hub.constants import HF_HUB_CACHE

ROOT = Path(__file__).resolve().parents[2]
MBERT, XLMR = "google-bert/bert-base-multilingual-cased", "FacebookAI/xlm-roberta-base"
MIN_COSINE, MAX_F1_DIFFERENCE, MIN_SPEED_RATIO = 0.999, 1.0, 1.2

type Argument = str | Path


def run_command(*command: Argument) -> float:
    """Return the command's wall-clock seconds. Its output goes to standard error."""
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=sys.stderr)
    return time.perf_counter() - start


def read_vectors(dataset: Path, width: int = 768) -> dict[str, np.ndarray]:
    """Return each sentence's vectors by its words, with a row per word and layer."""
    rows = pq.read_table(dataset, columns=["words", "vectors"]).to_pylist()
    return {" ".join(r["words"]): np.frombuffer(r["vectors"], "<f2").reshape(-1, width) for r in rows}


def compute_mean_cosine(actual_dataset: Path, expected_dataset: Path) -> float:
    """Compare the word vectors of two datasets of the same sentences."""
    actual, expected = read_vectors(actual_dataset), read_vectors(expected_dataset)
    a, b = (np.concatenate([vectors[key] for key in expected]).astype(float) for vectors in (actual, expected))
    return float(np.mean((a * b).sum(1) / np.sqrt((a * a).sum(1) * (b * b).sum(1))))


class Checker:
    """The steps, each of which prints rows of one Markdown table."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.args, self.work, self.failed = args, args.work, False
        self.work.mkdir(parents=True, exist_ok=True)
        # Both sides of Europarl: 1.4 million words.
        texts = [gzip.decompress(p.read_bytes()) for p in sorted(args.data.glob("europarl/europarl.de-en.??.gz"))]
        lines = b"".join(texts).splitlines(keepends=True)[: args.max_sentences]
        self.corpus, self.sample, self.sentence = (self.work / f"{name}.txt" for name in ("corpus", "sample", "one"))
        self.corpus.write_bytes(b"".join(lines))
        self.sample.write_bytes(b"".join(lines[:: max(1, len(lines) // 200)]))
        self.sentence.write_bytes(lines[0])

    def report(self, name: str, figure: str, passed: bool = True) -> None:
        """Print a row, and record a failure."""
        self.failed |= not passed
        print(f"| {name} | {figure}{'' if passed else ' **FAILED**'} |", flush=True)

    def clear_output(self, name: str) -> Path:
        """Return a path in the work directory that does not exist."""
        shutil.rmtree(self.work / name, ignore_errors=True)
        return self.work / name

    def run_embed(self, text: Path, output: Path, *flags: str) -> float:
        """Run `rolecast embed` on the device, unless flags name another."""
        defaults = ["--lang", "de", "--format", "tokens", "--device", self.args.device]
        return run_command(self.args.rolecast, "embed", *defaults, *flags, "-o", output, text)

    def run_baseline(self, text: Path, output: Path) -> float:
        """Run the PyTorch baseline on mBERT, which rolecast has downloaded."""
        encoder = next(Path(HF_HUB_CACHE, "models--" + MBERT.replace("/", "--")).glob("snapshots/*/*.safetensors"))
        script = Path(__file__).with_name("torch_embed.py")
        return run_command(sys.executable, script, "--device", self.args.device, encoder.parent, text, output)

    def run_recipe(self, recipe: str, data: Path, device: str) -> tuple[Path, dict[str, float], str]:
        """Return the model, the German dev F1 of each stage, and a summary with the run's time."""
        work = self.work / f"{Path(recipe).with_suffix('').as_posix().replace('/', '-')}-{device}"
        command = self.args.rolecast, "run", ROOT / recipe, "--data", data, "--work", work, "--device", device
        seconds = run_command(*command)
        scores = {
            model["name"]: dev["given_predicates"]["arguments"]["f1"]
            for model in json.loads((work / "results.json").read_text())["models"]
            for dev in model["dev"]
            if dev["lang"] == "de"
        }
        return work / "model", scores, f"{seconds:.0f} s; " + ", ".join(f"{k} {v:.1f}" for k, v in scores.items())

    @contextmanager
    def sample_utilization(self, percentages: list[int]) -> Iterator[None]:
        """Append the GPU's utilization, sampled every 50 ms, to percentages."""
        if self.args.device == "cpu":
            yield
            return
        command = ["nvidia-smi", "--query-gpu=utilization.gpu", "--format=csv,noheader,nounits", "-lms", "50"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as sampler:
            try:
                yield
            finally:
                sampler.terminate()
            percentages += map(int, sampler.communicate()[0].split())

    def check_vectors(self) -> None:
        """Compare each recipe's encoder with fp32 on the CPU."""
        for encoder, layers in ((MBERT, "12"), (MBERT, "8"), (XLMR, "6,7,8,9")):
            actual, expected = self.clear_output("actual"), self.clear_output("expected")
            flags = "--encoder", encoder, "--layers", layers
            self.run_embed(self.sample, actual, *flags)
            self.run_embed(self.sample, expected, *flags, "--device", "cpu", "--precision", "fp32")
            cosine = compute_mean_cosine(actual, expected)
            self.report(f"mean cosine to CPU fp32: {encoder}, layers {layers}", f"{cosine:.6f}", cosine >= MIN_COSINE)

    def check_speed(self) -> None:
        """Time both programs in turn from file to Parquet. Net time excludes that of a one-sentence run."""
        programs = {"rolecast": self.run_embed, "PyTorch": self.run_baseline}
        samples = [self.clear_output(name) for name in programs]
        for run, output in zip(programs.values(), samples, strict=True):
            run(self.sample, output)
        cosine = compute_mean_cosine(*samples)
        self.report("mean cosine of rolecast to PyTorch", f"{cosine:.6f}", cosine >= MIN_COSINE)

        whole: dict[str, list[float]] = {name: [] for name in programs}
        startup: dict[str, list[float]] = {name: [] for name in programs}
        utilization: dict[str, list[int]] = {name: [] for name in programs}
        for _ in range(self.args.repeats):
            for name, run in programs.items():
                startup[name].append(run(self.sentence, self.clear_output("timed")))
                with self.sample_utilization(utilization[name]):
                    whole[name].append(run(self.corpus, self.clear_output("timed")))
        self.clear_output("timed")
        word_count = len(self.corpus.read_text().split())
        seconds = {name: statistics.median(whole[name]) for name in programs}
        net = {name: seconds[name] - statistics.median(startup[name]) for name in programs}
        for name in programs:
            busy = [percent for percent in utilization[name] if percent] or [0]
            self.report(
                f"embed {word_count:,} words: {name}",
                f"{seconds[name]:.2f} s ({min(whole[name]):.2f} to {max(whole[name]):.2f}); {net[name]:.2f} s net, "
                f"{word_count / net[name]:,.0f} words/s; GPU utilization {statistics.mean(busy):.0f}% while active",
            )
        for kind, times in (("whole process", seconds), ("net of start-up", net)):
            ratio = times["PyTorch"] / times["rolecast"]
            self.report(f"speed over PyTorch, {kind}", f"{ratio:.2f}", ratio >= MIN_SPEED_RATIO)

    def check_demo(self) -> None:
        """Run the demo's recipe, and label its examples."""
        model, _, summary = self.run_recipe("demo/recipe.yaml", ROOT / "demo", self.args.device)
        flags = "--lang", "de", "--format", "pretty", "--device", self.args.device
        run_command(self.args.rolecast, "label", "--model", model, *flags, ROOT / "demo/de-examples.txt")
        self.report("demo", summary)

    def check_german(self) -> None:
        """Run the German recipe on both devices, or on one if --cpu-f1 gives the other's score."""
        _, scores, summary = self.run_recipe("recipes/de.yaml", self.args.data, self.args.device)
        self.report(f"German on {self.args.device}", summary)
        expected = self.args.cpu_f1
        if expected is None:
            _, cpu_scores, summary = self.run_recipe("recipes/de.yaml", self.args.data, "cpu")
            self.report("German on cpu", summary)
            expected = cpu_scores["with rules"]
        difference = scores["with rules"] - expected
        self.report("German F1 minus the CPU's", f"{difference:+.1f}", abs(difference) <= MAX_F1_DIFFERENCE)

    def check_paper(self) -> None:
        """Run the paper's recipe at its published size, which includes cross-lingual training."""
        _, _, summary = self.run_recipe("recipes/paper/valpal-de.yaml", self.args.data, self.args.device)
        self.report("the paper's recipe (published: 69.5, on test)", summary)


def main() -> None:
    """Run the command line."""
    steps = ["vectors", "speed", "demo", "german", "paper"]
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("rolecast", "data", "work"):
        parser.add_argument(f"--{name}", type=Path, required=True)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--steps", nargs="+", choices=steps, default=steps)
    parser.add_argument("--repeats", type=int, default=3, help="timed runs of each program")
    parser.add_argument("--max-sentences", type=int, help="truncate the corpus of the vectors and speed steps")
    parser.add_argument("--cpu-f1", type=float, help="the German recipe's F1 from an earlier run on the CPU")
    checker = Checker(parser.parse_args())
    print("| check | result |\n|---|---|", flush=True)
    for step in checker.args.steps:
        try:
            getattr(checker, f"check_{step}")()
        except subprocess.CalledProcessError as error:
            checker.report(step, str(error), passed=False)
    sys.exit(checker.failed)


if __name__ == "__main__":
    main()
