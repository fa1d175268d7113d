files:
  wordnets: [omw-verbs/wn-wikt-deu.tab]
  principal_parts: [verb-forms/de-verbs.csv]

# The table of principal parts lacks sein, and the plurals of the modals.
forms:
  sein: [bin, bist, ist, sind, seid, war, warst, waren, wart, sei, seien, wäre, wären, gewesen]
  werden: [worden]

auxiliaries: [haben, sein, werden, mögen]
verbs:
  sich: {} # the wordnet lists it as a verb

# A verb with one of these prefixes, or with a particle, can inherit its base verb's rules.
prefixes: [be, emp, ent, er, ge, miss, ver, zer, hinter, wider]

grammar:
  stemmer: german
  # Persons from the first singular, declined participles, and present participles.
  endings: [n>, en>, t>, st>, est>, et>, e>, er>, es>, em>, nd>n, e>en]
  particles: [ab, an, auf, aus, bei, bereit, dar, dazu, durch, ein, entgegen, fern, fest, fort, frei, her, heran,
    heraus, herbei, herum, herunter, hervor, hin, hinaus, hinein, hinzu, hoch, kennen, los, mit, nach, nieder, statt,
    teil, um, unter, vor, voran, voraus, vorbei, wahr, weg, weiter, wieder, zu, zurecht, zurück, zusammen, über, überein]
  infix: zu
  conjunctions: [und, oder, sondern, "-", "–", "(", ")"]
  reflexive: "sich "
  morphemes:
    refl: &reflexive [sich, mich, dich, uns, euch]
    sich: *reflexive
    rec: [einander, miteinander, voneinander, gegenseitig]
    pass: [werde, wirst, wird, werden, werdet, wurde, wurdest, wurden, worden]
    be: [be-]
    er: [er-]
    ver: [ver-]
  participle: true
  markers:
    # Only forms whose case is unambiguous are listed.
    nom: {case: true, english: [nsubj], subject: true, pronouns: [ich, du, er, wir, man, wer]}
    acc: {case: true, english: [obj], pronouns: [mich, dich, ihn, wen], words: [den, einen, keinen]}
    dat: {case: true, english: [iobj, to], pronouns: [mir, dir, ihm, ihnen, wem], words: [dem, einem, keinem]}
    an: {english: [to, at, of], words: [an, am, ans]}
    auf: {english: ["on", onto, for, to], words: [auf, aufs]}
    aus: {english: [from, of], words: [aus]}
    als: {english: [as], words: [als]}
    bei: {english: [at], words: [bei, beim]}
    durch: {agent: true, english: [by, through], words: [durch]}
    für: {english: [for], words: [für, fürs]}
    gegen: {english: [against], words: [gegen]}
    in: {english: [in, into], words: [in, im, ins]}
    mit: {english: [with], words: [mit]}
    nach: {english: [to, after], words: [nach]}
    über: {english: [about, over], words: [über]}
    um: {english: [for, about], words: [um]}
    von: {agent: true, english: [by, from, of], words: [von, vom]}
    vor: {english: [from, before], words: [vor]}
    zu: {english: [to], words: [zu, zum, zur]}
