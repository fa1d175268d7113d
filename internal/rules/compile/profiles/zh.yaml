files:
  wordnets: [omw-verbs/wn-data-cmn.tab]
  frames: [chinese-framenet/cfn-dev-targets.tsv]

simplify: true

grammar:
  # Aspect markers and prepositions that segmenters leave on the verb.
  endings: [了>, 着>, 著>, 过>, 于>, 在>, 到>, 为>, 给>, 成>, 至>, 有>, 出>]
  morphemes:
    pass: [被]
  markers:
    ba: {english: [obj], words: [把, 将, 將]}
    bèi: {agent: true, english: [by], words: [被, 由]}
    cóng: {english: [from], words: [从, 從]}
    duì: {english: [to], words: [对, 對, 向]}
    gěi: {english: [iobj, to], words: [给, 給]}
    gēn: {english: [with], words: [跟]}
    yòng: {english: [with], words: [用]}
    zài: {english: [in, at], words: [在]}
