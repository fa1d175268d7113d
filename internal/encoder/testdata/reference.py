"""Answer with Hugging Face's own libraries, for the Go tests to compare against.

Usage: reference.py subwords|vectors DIRECTORY [LAYER...] < sentences.json

The input is a list of lists of words. `subwords` writes the ids of each word's subwords as
JSON. `vectors` writes every word's vector, its layers joined, as little-endian float32.
"""

import json
import sys

from tokenizers import Encoding, Tokenizer


def group_positions_by_word(encoding: Encoding, words: int) -> list[list[int]]:
    """Return the positions in the encoding of each word's subwords."""
    positions: list[list[int]] = [[] for _ in range(words)]
    for position, word in enumerate(encoding.word_ids):
        if word is not None:
            positions[word].append(position)
    return positions


def write_subwords(tokenizer: Tokenizer, sentences: list[list[str]]) -> None:
    """Write a list of ids for each word of each sentence."""
    result = []
    for words in sentences:
        encoding = tokenizer.encode(words, is_pretokenized=True)
        ids = encoding.ids
        result.append([[ids[p] for p in word] for word in group_positions_by_word(encoding, len(words))])
    json.dump(result, sys.stdout)


def write_vectors(tokenizer: Tokenizer, sentences: list[list[str]], directory: str, layers: list[int]) -> None:
    """Write the mean of each word's subwords, running one sentence at a time."""
    # These take seconds to import, and write_subwords does without them.
    import torch
    from transformers import AutoModel

    torch.set_num_threads(1)  # the tests run side by side
    model = AutoModel.from_pretrained(directory, dtype=torch.float32).eval()
    with torch.inference_mode():
        for words in sentences:
            encoding = tokenizer.encode(words, is_pretokenized=True)
            states = model(torch.tensor([encoding.ids]), output_hidden_states=True).hidden_states
            joined = torch.cat([states[layer][0] for layer in layers], dim=1)
            for word in group_positions_by_word(encoding, len(words)):
                sys.stdout.buffer.write(joined[word].mean(dim=0).numpy().astype("<f4").tobytes())


def main() -> None:
    """Run the command line."""
    what, directory, *layers = sys.argv[1:]
    tokenizer = Tokenizer.from_file(f"{directory}/tokenizer.json")
    sentences = json.load(sys.stdin.buffer)
    if what == "subwords":
        write_subwords(tokenizer, sentences)
    else:
        write_vectors(tokenizer, sentences, directory, [int(layer) for layer in layers])


if __name__ == "__main__":
    main()
