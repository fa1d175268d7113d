#!/bin/sh
# Usage: tools/download-runtime.sh REQUIREMENTS DIRECTORY
# Downloads the wheels that REQUIREMENTS pins, and unpacks their libraries and licences into DIRECTORY.
set -eu
requirements=$1 directory=$2
temporary=$directory.part machine=$(uname -m)

rm -rf "$temporary"
python3 -m pip download --quiet --no-deps --only-binary=:all: --require-hashes -r "$requirements" -d "$temporary/wheels" \
	--python-version 3.14 --implementation cp \
	--platform "manylinux_2_28_$machine" --platform "manylinux_2_27_$machine" --platform "manylinux_2_17_$machine"
for wheel in "$temporary"/wheels/*.whl; do
	python3 -m zipfile -e "$wheel" "$temporary/wheels"
done
find "$temporary/wheels" -type f \( -name 'libonnxruntime*' -o -name 'libcu*' -o -name License.txt \) ! -name '*tensorrt*' ! -name '*.a' \
	-exec mv -f {} "$temporary" \;
mv "$temporary/wheels/onnxruntime/LICENSE" "$temporary/wheels/onnxruntime/ThirdPartyNotices.txt" "$temporary"
rm -rf "$temporary/wheels" "$directory"
mv "$temporary" "$directory"
