#!/bin/sh
# Writes the archives that compatibility_test.go opens, with a released rolecast binary.
# The committed archives are from commit 581606d, whose formats are all version 1. Do not
# regenerate them with a newer binary: add archives for a newer format beside them.
#
#   generate.sh ROLECAST_BINARY TINY_ENCODER_DIR DEMO_DIR OUTPUT_DIR     (absolute paths)
#
# TINY_ENCODER_DIR is the output of encodertest.Tiny.
set -eu
rolecast=$1 output_dir=$4

# Manifests and models record the encoder's absolute path.
mkdir /tmp/fixture
trap 'rm -rf /tmp/fixture' EXIT
cd /tmp/fixture
cp -r "$2" tiny
cp -r "$3" data
rm data/README.md data/recipe.yaml

# A randomly initialised encoder detects predicates only in English, so that is the target's text too.
common='sources: [{lang: en, train: en-train.conllu, dev: en-dev.conllu}]
rules: {style: blind, decoding_weight: 2}
model: {projection: 16, hidden: 8, head: 16}
refresh: {keep_days: 36500}'
cat >em.yaml <<EOF
$common
encoder: {name: tiny}
target: {lang: de, text: text.conllu, dev: de-dev.conllu}
training: {epochs: 40, patience: 0, batch_words: 256, learning_rate: 0.01}
em: {rounds: 1, steps: 4}
EOF
cat >tuned.yaml <<EOF
$common
encoder: {name: tiny, tuned_layers: 1, learning_rate: 0.001}
target: {lang: de, text: en-dev.conllu, translation: {lang: en, files: [en-dev.conllu]}}
training: {epochs: 20, patience: 0, source_words: 500, batch_words: 256, learning_rate: 0.01}
em: {rounds: 1, steps: 4, projection: 0.5}
cross_lingual: {steps: 2, compressor_steps: 2, compressor: {hidden: 4, layers: 1, role_width: 2}}
EOF

label() { "$rolecast" label --model "$1" --lang en data/en-dev.conllu >"expected/$2.conllu"; }
mkdir expected

# Two runs. The second has more text.
cp data/en-dev.conllu data/text.conllu
"$rolecast" run em.yaml --work two-runs
label two-runs/model run-1
cp two-runs/model/model.json expected/run-1-model.json
cp two-runs/results.json expected/run-1-results.json
awk 'BEGIN { RS = ""; ORS = "\n\n" } NR <= 10' data/en-train.conllu >>data/text.conllu
"$rolecast" run em.yaml --work two-runs --accept
label two-runs/model run-2
label two-runs/rounds/source source

"$rolecast" run em.yaml --work from-model --from two-runs/rounds/source
"$rolecast" run tuned.yaml --work tuned
label tuned/model tuned

# A checkpoint in the middle of training on the sources.
"$rolecast" run em.yaml --work interrupted --until embed
mkfifo log
"$rolecast" train em.yaml --work interrupted 2>log &
trainer=$!
while read -r line; do
	case $line in *"epoch 20,"*) kill -TERM $trainer ;; esac
done <log
wait $trainer || [ $? = 6 ]

"$rolecast" rules compile --valpal data/valpal --lang de --style paper --forms data/de-forms.tsv -o de.rules
"$rolecast" embed --encoder tiny --lang de -o dataset data/de-dev.conllu
"$rolecast" score --model two-runs/model --rules de.rules --predicates gold --json -o frames dataset >expected/score.json

archive() {
	name=$1
	shift
	tar --create --format=posix --pax-option=delete=atime,delete=ctime --sort=name --owner=0 --group=0 --numeric-owner "$@" |
		xz -9e >"$output_dir/$name.tar.xz"
}
archive common data em.yaml tuned.yaml expected de.rules dataset
for work in two-runs from-model tuned interrupted; do
	archive $work $work
done
