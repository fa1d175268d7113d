# A tenth of UP 2.0 Chinese, alone, for as many steps as zh-en10 takes.
encoder: {name: FacebookAI/xlm-roberta-base}
sources:
  - lang: zh
    train: {files: [up-2.0/UP_Chinese-GSD/zh_gsd-up-train.conllup*], words: up-2.0/UP_Chinese-GSD/zh-ud-train.r1.4.conllu*}
    share: 0.1
target:
  lang: zh
  dev: {files: [up-2.0/UP_Chinese-GSD/zh_gsd-up-dev.conllup*], words: up-2.0/UP_Chinese-GSD/zh_gsd-ud-dev.conllu*}
model: {projection: 128, hidden: 128, head: 128}
training: {epochs: 75, patience: 0, batch_words: 2048}
