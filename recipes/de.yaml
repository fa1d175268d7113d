encoder:
  layers: [8]
sources:
  - lang: en
    train: up-1.0/UP_English-EWT/en_ewt-up-train.conllu*
    dev: up-1.0/UP_English-EWT/en_ewt-up-dev.conllu*
target:
  lang: de
  text: {files: [europarl/europarl.de-en.de*], sentences: 6000}
  dev: up-1.0/UP_German/de-up-dev.conllu*
em:
  rounds: 1
