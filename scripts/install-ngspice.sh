#!/bin/sh
# Installs what is missing of ngspice: the `program`, or the shared `library` that PySpice loads.
set -eu

if [ "$1" = program ]; then
    command -v ngspice >/dev/null && exit 0
    debian=ngspice fedora=ngspice homebrew=ngspice
else
    python3 -c 'import ctypes, sys
ctypes.CDLL("libngspice." + ("dylib" if sys.platform == "darwin" else "so"))' 2>/dev/null && exit 0
    debian=libngspice0-dev fedora=libngspice-devel homebrew=libngspice
fi

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

if command -v apt-get >/dev/null; then
    echo "The ngspice $1 is missing: installing $debian with apt-get."
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$debian"
elif command -v dnf >/dev/null; then
    echo "The ngspice $1 is missing: installing $fedora with dnf."
    as_root dnf install -y "$fedora"
elif command -v brew >/dev/null; then
    echo "The ngspice $1 is missing: installing $homebrew with Homebrew."
    brew install "$homebrew"
else
    echo "The ngspice $1 is missing and no known package manager is here. Install it, then run make again." >&2
    exit 1
fi
