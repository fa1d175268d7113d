# The demo's job, small enough for tests. The encoder is the directory "tiny". Being random, it
# finds predicates only in English, so the text has some and the rules are for any verb.
encoder: {name: tiny}
sources:
  - {lang: en, train: en-train.conllu, dev: en-dev.conllu}
target: {lang: de, text: [de-text.txt, en-train.conllu], dev: de-dev.conllu}
rules: {style: blind, decoding_weight: 2}
model: {projection: 32, hidden: 16, head: 32}
training: {epochs: 12, patience: 12, batch_words: 256, learning_rate: 0.01}
em: {rounds: 1, steps: 4}
