#!/bin/sh
# Provides LASzip for reading LAZ, if it can. Debian 12 has no package of it, and conda-forge does.
set -eu

library=liblaszip.so.8
if [ -e build/laszip/only/$library ] || /sbin/ldconfig -p | grep -q $library; then
    exit 0
fi
if command -v micromamba >/dev/null && echo "Installing LASzip into build/laszip" &&
    micromamba create --quiet --yes --prefix "$PWD/build/laszip" --channel conda-forge laszip; then
    # The built command looks here. Beside the library itself, it would also find conda's builds of other libraries.
    mkdir -p build/laszip/only
    ln -s ../lib/$library build/laszip/only/
else
    echo "LASzip is not installed, so LAZ files cannot be read; docs/formats.md says how to get it"
fi
