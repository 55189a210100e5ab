#!/bin/sh
# Usage: venv.sh REQUIREMENTS
# Installs a requirements file into build/venv, unless this version of it is installed already.
set -eu

stamp=build/venv/installed-$(echo "$1" | tr / -)
cmp -s "$1" "$stamp" && exit 0
echo "Installing $1 into build/venv"
[ -x build/venv/bin/pip ] || python3 -m venv build/venv
build/venv/bin/python -m pip install --quiet --disable-pip-version-check -r "$1"
cp "$1" "$stamp"
