# Every UP 1.0 treebank as a source, with as many words in total as English has alone. Outside
# English and Portuguese those are dev sets. `make results` leaves the target out of the list.
sources:
  - {lang: en, train: up-1.0/UP_English-EWT/en_ewt-up-train.conllu*}
  - {lang: de, decoder: en, train: up-1.0/UP_German/de-up-dev.conllu*}
  - {lang: it, decoder: en, train: up-1.0/UP_Italian/it-up-dev.conllu*}
  - {lang: zh, decoder: en, train: up-1.0/UP_Chinese/zh-up-dev.conllu*}
  - {lang: es, decoder: en, train: [up-1.0/UP_Spanish/es-up-dev.conllu*, up-1.0/UP_Spanish-AnCora/es_ancora-up-dev.conllu*]}
  - {lang: fr, decoder: en, train: up-1.0/UP_French/fr-up-dev.conllu*}
  - {lang: fi, decoder: en, train: up-1.0/UP_Finnish/fi-up-dev.conllu*}
  - {lang: pt, decoder: en, train: up-1.0/UP_Portuguese-Bosque/pt_bosque-up-train.conllu*}
model: {architecture: biaffine, projection: 128, sentence_layers: 0, argument_layers: 2, hidden: 128, head: 96, input_dropout: 0.3}
training: {epochs: 5, batch_words: 2048, learning_rate: 0.003, source_words: 200000}
