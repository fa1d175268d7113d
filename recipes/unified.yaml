# The unified model on XLM-R, at a size for two cores. It learns English, and labels any
# other language with English senses and roles.
encoder: {name: FacebookAI/xlm-roberta-base}
sources:
  - lang: en
    train: up-1.0/UP_English-EWT/en_ewt-up-train.conllu*
    dev: up-1.0/UP_English-EWT/en_ewt-up-dev.conllu*
training: {epochs: 6, reorder: 0.25}
