#!/bin/sh
# Provides LASzip for the tests and benchmarks of LAZ. Debian 12 has no package of it, and conda-forge does.
set -eu

if [ -e build/laszip/lib/liblaszip.so.8 ] || /sbin/ldconfig -p | grep -q 'liblaszip\.so\.8'; then
    exit 0
elif command -v micromamba >/dev/null; then
    echo "Installing LASzip into build/laszip"
    micromamba create --quiet --yes --prefix "$PWD/build/laszip" --channel conda-forge laszip
else
    echo "Neither LASzip nor micromamba is installed, so LAZ files will be left out"
fi
