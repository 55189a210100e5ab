#!/bin/sh
# Usage: arm-libraries.sh FOLDER
# Unpacks Debian's arm64 Jansson and cmocka there. Installing them would add an architecture to the system and
# upgrade its C library, so apt gets package lists of its own.
set -eu

[ ! -e "$1/unpacked" ] || exit 0
mkdir -p "$1/lists/partial"
cd "$1"
: >status
apt() {
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)" \
        -o Dir::State::Lists="$PWD/lists" -o Dir::State::Status="$PWD/status" -o Dir::Cache="$PWD" "$@"
}
apt update
apt download libjansson4 libjansson-dev libcmocka0 libcmocka-dev
for package in *.deb; do
    dpkg -x "$package" .
done
touch unpacked
