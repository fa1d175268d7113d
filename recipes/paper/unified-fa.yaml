# The unified model at its published size: a tenth of the Persian PropBank, helped by all
# of English CoNLL-2009. Neither corpus is public, and this recipe has not been run on them.
# docs/recipes.md gives the columns that it expects.
encoder: {name: FacebookAI/xlm-roberta-base, tuned_layers: 4, learning_rate: 0.00001}
sources:
  - lang: fa
    train: persian-propbank/train.conll09
    dev: persian-propbank/dev.conll09
  - lang: en
    train: conll2009/CoNLL2009-ST-English-train.txt
    dev: conll2009/CoNLL2009-ST-English-development.txt
model:
  projection: 512
  sentence_layers: 3
  argument_layers: 1
  hidden: 512
  head: 512
  input_dropout: 0
  dropout: 0.1
training: {epochs: 30, patience: 5, learning_rate: 0.001, warmup: 0.033, anneal: false, weight_decay: 0.01, clip: 1}
