#!/usr/bin/env bash
# Checks infra/ with no cloud account and no Docker engine. Needs micromamba and systemd-analyze.
set -euo pipefail
cd "$(dirname "$0")"
export GOEXPERIMENT=simd
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

tools=${XDG_CACHE_HOME:-$HOME/.cache}/rolecast/opentofu
[[ -x $tools/bin/tofu ]] || micromamba create -y -q -p "$tools" -c conda-forge opentofu terraform-provider-google=7
provider=$(find "$tools" -type f -name 'terraform-provider-google_*' -printf %h -quit)
export TF_CLI_CONFIG_FILE=$scratch/tofurc
echo "provider_installation {
  dev_overrides { \"hashicorp/google\" = \"$provider\" }
}" >"$TF_CLI_CONFIG_FILE"
"$tools/bin/tofu" -chdir=terraform fmt -check -diff
"$tools/bin/tofu" -chdir=terraform validate -compact-warnings
"$tools/bin/tofu" -chdir=terraform test -compact-warnings

./layout.sh "$scratch/image"
go test ../pipelines -run Image -image "$scratch/image"

# systemd-analyze requires the executable to exist, and only warns about unknown keys.
sed "s|=/usr/local/|=$scratch/image/usr/local/|" systemd/rolecast@.service >"$scratch/rolecast@de.service"
cp systemd/rolecast@.timer "$scratch/rolecast@de.timer"
systemd-analyze verify "$scratch"/rolecast@de.* 2>&1 | (! grep rolecast)
echo "infra/ is valid"
