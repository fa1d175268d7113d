# The whole job on a sample of a hundred sentences. Paths are relative to this directory.
encoder: {layers: [8]}
sources:
  - {lang: en, train: en-train.conllu, dev: en-dev.conllu}
target: {lang: de, text: de-text.txt, dev: de-dev.conllu}
rules: {style: paper, forms: [de-forms.tsv]}
model: {projection: 128, hidden: 64, head: 64}
training: {epochs: 30, patience: 10, batch_words: 384, learning_rate: 0.004}
em: {rounds: 2, steps: 15}
