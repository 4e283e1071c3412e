#!/usr/bin/env bash
# Resolve the pinned requirements from wheels only, for each platform that the README lists, and
# fail if a dependency is not pinned. pyvips has no wheel, but builds without a compiler.
# Usage: check_pins.sh [UV]
set -euo pipefail
cd "$(dirname "$0")/.."
uv=${1:-uv}
export MACOSX_DEPLOYMENT_TARGET=14.0

for platform in {x86_64,aarch64}-manylinux_2_36 aarch64-apple-darwin x86_64-pc-windows-msvc; do
    resolved_requirements=$("$uv" pip compile requirements-test.txt --quiet --no-annotate --no-header \
        --system-certs --python-platform "$platform" --python-version "$(<.python-version)" \
        --only-binary :all: --no-binary pyvips)
    if grep -vxFf <(cut -d' ' -f1 requirements.txt requirements-test.txt) <<<"$resolved_requirements"; then
        echo "The requirements above are needed on $platform but are not pinned." >&2
        exit 1
    fi
    echo "The pins resolve on $platform"
done
