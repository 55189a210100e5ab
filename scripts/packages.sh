#!/bin/sh
# Usage: packages.sh GROUP...
# Installs the groups' missing packages on Debian and its relatives. Elsewhere it lists what they need.
set -eu

needed=
for group in "$@"; do
    case $group in
    build) needed="$needed gcc libc6-dev cmake pkg-config libjansson-dev libyaml-dev libzip-dev liblzf-dev
        libzstd-dev liblz4-dev libdeflate-dev libsqlite3-dev libprotobuf-c-dev protobuf-c-compiler libcairo2-dev
        fonts-dejavu-core" ;;
    test) needed="$needed libcmocka-dev python3 python3-dev python3-venv chromium" ;;
    bench) needed="$needed python3 python3-dev python3-venv time libegl1 libgl1 libusb-1.0-0" ;;
    wheel) needed="$needed python3 python3-dev python3-venv" ;;
    lint) needed="$needed clang-format clang-tidy" ;;
    compilers) needed="$needed g++ clang libclang-rt-dev" ;;
    arm) needed="$needed gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user" ;;
    *) echo "packages.sh: unknown group $group" >&2 && exit 2 ;;
    esac
done

if ! command -v apt-get >/dev/null; then
    echo "This needs your system's equivalents of the Debian packages:$needed"
    exit 0
fi

missing=
for package in $needed; do
    dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

echo "Installing the missing packages:$missing"
[ "$(id -u)" = 0 ] && as_root=env || as_root=sudo
$as_root apt-get update -qq
# shellcheck disable=SC2086
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $missing
