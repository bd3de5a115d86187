# shellcheck shell=bash
# What the scripts share. Source it; it sets ROOT and BUILD.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
BUILD=${DROVER_BUILD_DIR:-$ROOT/build}
JOBS=${DROVER_JOBS:-$(getconf _NPROCESSORS_ONLN)}

BUILD_PACKAGES=(
  g++ cmake ninja-build pkgconf
  libboost1.81-dev libboost-json1.81-dev libboost-url1.81-dev libboost-program-options1.81-dev
  libcurl4-openssl-dev libfmt-dev libhiredis-dev libmariadb-dev libpq-dev libspdlog-dev libsqlite3-dev libssl-dev
  libyaml-cpp-dev zlib1g-dev
)
# shellcheck disable=SC2034
CHECK_PACKAGES=(catch2 clang-format-19 clang-tidy-19 shellcheck)

say() { printf '%s\n' "$*" >&2; }

is_debian_12() { grep -qsx 'VERSION_CODENAME=bookworm' /etc/os-release; }

is_installed() { [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null) == installed* ]]; }

# Runs as root. While policy-rc.d answers 101, a package's scripts start no service.
install_packages() (
  set -e
  policy=/usr/sbin/policy-rc.d
  if [[ ! -e $policy ]]; then
    trap 'rm -f "$policy"' EXIT
    printf '#!/bin/sh\nexit 101\n' >"$policy"
    chmod 755 "$policy"
  fi
  export DEBIAN_FRONTEND=noninteractive
  apt-get -qq update
  apt-get -qq -o DPkg::Lock::Timeout=300 -o Dpkg::Use-Pty=0 install --no-install-recommends "$@" >/dev/null
)

# need_packages PKG...: installs those that are missing. On another system it only lists them.
need_packages() {
  if ! is_debian_12; then
    say "This is not Debian 12, so nothing is installed for you. You need the equivalents of: $*"
    return
  fi
  local package missing=()
  for package in "$@"; do
    is_installed "$package" || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  say "Installing Debian packages: ${missing[*]}"
  if ((EUID == 0)); then
    install_packages "${missing[@]}"
  elif command -v sudo >/dev/null; then
    sudo bash -c "$(declare -f install_packages); install_packages \"\$@\"" install "${missing[@]}"
  else
    say "There is no sudo. As root, run: apt-get install --no-install-recommends ${missing[*]}"
    return 1
  fi
}

# configure [-DOPTION=VALUE]...: installs what building needs, and prepares $BUILD. CMake remembers the options.
configure() {
  need_packages "${BUILD_PACKAGES[@]}"
  cmake -S "$ROOT" -B "$BUILD" -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Release "$@" >&2
}

# build [-DOPTION=VALUE]... TARGET...: leaves the optimised targets in $BUILD.
build() {
  local options=()
  while [[ $1 == -D* ]]; do
    options+=("$1")
    shift
  done
  configure "${options[@]}"
  cmake --build "$BUILD" --parallel "$JOBS" --target "$@" >&2
}
