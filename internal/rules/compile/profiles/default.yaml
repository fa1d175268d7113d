# The defaults for every language. A language's own file, and then the user's
# --overrides, replace entries key by key.

# The paper style's table of modifiers. A key is a slot's type, adposition or case.
codes:
  LOC: ARGM-LOC
  UTT: ARGM-TMP # as in the paper, though UTT is an utterance

# The linked style's table: for each ValPal meaning, its English verb (if that has
# another name) and the PropBank role of each microrole, by its letter.
meanings:
  appear: {roles: {S: ARG1}}
  ask-for: {verb: ask, roles: {A: ARG0, Y: ARG1, X: ARG2}}
  be-a-hunter: {verb: be, roles: {S: ARG1}}
  be-dry: {verb: dry, roles: {S: ARG1}}
  be-hungry: {verb: hunger, roles: {E: ARG0}}
  be-ill: {verb: ail, roles: {S: ARG1}}
  be-sad: {verb: grieve, roles: {E: ARG1}}
  beat: {roles: {A: ARG0, P: ARG1, I: ARG2}}
  blink: {roles: {S: ARG0}}
  boil: {roles: {S: ARG1}}
  boil-tr: {verb: boil}
  break: {roles: {A: ARG0, P: ARG1, I: ARG2}}
  bring: {roles: {A: ARG0, T: ARG1, R: ARG2}}
  build: {roles: {A: ARG0, P: ARG1, X: ARG2}}
  burn: {roles: {S: ARG1}}
  burn-tr: {verb: burn}
  carry: {roles: {A: ARG0, T: ARG1, X: ARG2}}
  climb: {roles: {A: ARG0, L: ARG1}}
  cook: {roles: {A: ARG0, P: ARG1}}
  cough: {roles: {S: ARG0}}
  cover: {roles: {A: ARG0, P: ARG1, X: ARG2}}
  cry: {roles: {S: ARG0}}
  cut: {roles: {A: ARG0, P: ARG1, I: ARG3}}
  die: {roles: {S: ARG1}}
  dig: {roles: {A: ARG0, X: ARG1}}
  dress: {roles: {A: ARG0, P: ARG1}}
  eat: {roles: {A: ARG0, P: ARG1}}
  fall: {roles: {S: ARG1}}
  fear: {roles: {E: ARG0, M: ARG1}}
  feel-cold: {verb: freeze, roles: {S: ARG1}}
  feel-pain: {verb: ache, roles: {M: ARG1}}
  fill: {roles: {A: ARG0, P: ARG1, X: ARG2}}
  follow: {roles: {A: ARG0, X: ARG1}}
  frighten: {roles: {A: ARG0, P: ARG1}}
  get: {roles: {R: ARG0, T: ARG1, X: ARG2}}
  give: {roles: {A: ARG0, T: ARG1, R: ARG2}}
  go: {roles: {S: ARG0, L: ARG4}}
  grind: {roles: {A: ARG0, P: ARG1}}
  hear: {roles: {E: ARG0, M: ARG1}}
  help: {roles: {A: ARG0, X: ARG2}}
  hide: {roles: {A: ARG0, T: ARG1, X: ARG2}}
  hit: {roles: {A: ARG0, P: ARG1, I: ARG2}}
  hug: {roles: {A: ARG0, P: ARG1}}
  hunt-for: {verb: hunt}
  jump: {roles: {A: ARG0}}
  kill: {roles: {A: ARG0, P: ARG1, I: ARG2}}
  know: {roles: {A: ARG0, P: ARG1}}
  laugh: {roles: {S: ARG0}}
  leave: {roles: {A: ARG0, L: ARG1}}
  like: {roles: {E: ARG0, M: ARG1}}
  live: {roles: {S: ARG0}}
  load: {roles: {A: ARG0, L: ARG1, T: ARG2}}
  look-at: {verb: look, roles: {A: ARG0, P: ARG1}}
  make: {roles: {A: ARG0, P: ARG1, X: ARG2}}
  meet: {roles: {A: ARG0, X: ARG1}}
  name: {roles: {A: ARG0, X: ARG1, Y: ARG2}}
  peel: {roles: {A: ARG0, P: ARG1, X: ARG2}}
  play: {roles: {S: ARG0}}
  pour: {roles: {A: ARG0, T: ARG1, L: ARG3}}
  push: {roles: {A: ARG0, P: ARG1, L: ARG2}}
  put: {roles: {A: ARG0, T: ARG1, L: ARG2}}
  roll: {roles: {A: ARG1}}
  roll-tr: {verb: roll}
  run: {roles: {A: ARG0}}
  say: {roles: {A: ARG0, '"..."': ARG1, X: ARG2}}
  scream: {roles: {S: ARG0}}
  search-for: {verb: seek, roles: {A: ARG0, X: ARG1}}
  see: {roles: {E: ARG0, M: ARG1}}
  send: {roles: {A: ARG0, T: ARG1, X: ARG2}}
  shave-a-body-part_person: {verb: shave, roles: {A: ARG0, P: ARG1}}
  shave-self: {verb: shave}
  shout-at: {verb: shout, roles: {A: ARG0, X: ARG2}}
  show: {roles: {A: ARG0, T: ARG1, R: ARG2}}
  sing: {roles: {S: ARG0}}
  sink: {roles: {S: ARG1}}
  sink-tr: {verb: sink}
  sit: {roles: {S: ARG1, L: ARG2}}
  sit-down: {verb: sit, roles: {S: ARG1, L: ARG2}}
  smell: {roles: {E: ARG0, M: ARG1}}
  steal: {roles: {A: ARG0, T: ARG1, X: ARG2}}
  take: {roles: {A: ARG0, P: ARG1, X: ARG2}}
  talk: {roles: {A: ARG0, Y: ARG1, X: ARG2}}
  teach: {roles: {A: ARG0, T: ARG1, R: ARG2}}
  tear: {roles: {A: ARG0, P: ARG1}}
  tell: {roles: {A: ARG0, Y: ARG1, X: ARG2}}
  think: {roles: {A: ARG0, X: ARG1}}
  throw: {roles: {A: ARG0, T: ARG1, L: ARG2}}
  tie: {roles: {A: ARG0, P: ARG1, L: ARG2, I: ARG3}}
  touch: {roles: {A: ARG0, P: ARG1, I: ARG2}}
  want: {roles: {A: ARG0, X: ARG1}}
  wash: {roles: {A: ARG0, P: ARG1}}
  wipe: {roles: {A: ARG0, X: ARG1, T: ARG2}}
