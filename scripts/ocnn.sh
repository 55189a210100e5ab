#!/bin/sh
# Installs the ocnn package into build/ocnn, as the oracle and the peer of octree networks. conda-forge's PyTorch is
# taken where it can be, since PyPI's brings gigabytes of CUDA.
set -eu

packages="ocnn~=2.3.3 pytest~=8.4 pyyaml safetensors"
[ "$(cat build/ocnn/installed 2>/dev/null)" != "$packages" ] || exit 0
echo "Installing PyTorch and ocnn into build/ocnn"
if command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$PWD/build/ocnn" --channel conda-forge python=3.12 pip pytorch-cpu torchvision
else
    python3 -m venv build/ocnn
fi
# shellcheck disable=SC2086
build/ocnn/bin/python -m pip install --quiet --disable-pip-version-check --root-user-action=ignore $packages
echo "$packages" >build/ocnn/installed
