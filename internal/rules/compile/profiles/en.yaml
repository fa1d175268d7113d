files:
  forms: [verb-forms/en-unimorph.tsv.gz]

forms:
  be: [am, is, are, was, were, been, being, "'s", "'m", "'re"]

grammar:
  stemmer: english
  conjunctions: [and, or, but]
  markers:
    about: {english: [about], words: [about]}
    at: {english: [at], words: [at]}
    by: {agent: true, english: [by], words: [by]}
    for: {english: [for], words: [for]}
    from: {english: [from], words: [from]}
    of: {english: [of], words: [of]}
    to: {english: [to], words: [to]}
    with: {english: [with], words: [with]}
