# The first paper's whole method at a size for two cores: a round of score and EM, and then
# its four-part steps. `make results` runs it for each target, and also runs the two phases separately.
sources:
  - lang: en
    train: up-1.0/UP_English-EWT/en_ewt-up-train.conllu*
target:
  lang: de
  text: {files: [europarl/europarl.de-en.de*], sentences: 6000}
  translation: {lang: en, files: [europarl/europarl.de-en.en*]}
  dev: up-1.0/UP_German/de-up-dev.conllu*
rules: {style: paper}
model: {architecture: biaffine, projection: 128, sentence_layers: 0, argument_layers: 2, hidden: 128, head: 96, input_dropout: 0.3}
training: {epochs: 5, batch_words: 2048, learning_rate: 0.003}
em: {rounds: 1, steps: 200, estep: argmax, w: 2}
cross_lingual: {compressor_steps: 500, steps: 200, compressor: {hidden: 96, layers: 1, role_width: 16}}
