#!/usr/bin/env bash
# Installs the missing system packages of the given groups in packages.txt: install-packages.sh build test
set -euo pipefail

[[ ${TAMIS_SETUP:-1} != 0 ]] || exit 0
list=$(dirname "$0")/packages.txt

if ! command -v apt-get >/dev/null; then
  echo "This is not Debian or Ubuntu, so nothing is installed. $list names what is needed." >&2
  exit 0
fi

# A second caller waits for the first: `apt-get update` would fail, not wait.
exec 9<"$list"
flock 9

missing=()
while read -r group packages; do
  [[ -n $group && " $* " == *" $group "* ]] || continue
  for package in $packages; do
    state=$(dpkg-query --show --showformat='${db:Status-Status} ' "$package" 2>/dev/null || true)
    [[ " $state" == *" installed "* ]] || missing+=("$package")
  done
done <"$list"
((${#missing[@]} > 0)) || exit 0

apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
if ((EUID == 0)); then
  echo "Installing with apt-get: ${missing[*]}" >&2
elif command -v sudo >/dev/null; then
  echo "Installing with sudo apt-get: ${missing[*]}" >&2
  apt=(sudo "${apt[@]}")
else
  echo "Packages are missing and there is no sudo. As root, run: apt-get install ${missing[*]}" >&2
  exit 1
fi

# One broken third-party source fails the update, yet leaves the lists that are needed.
"${apt[@]}" update || echo "apt-get update failed; trying with the lists at hand." >&2
"${apt[@]}" install --yes --no-install-recommends --no-remove "${missing[@]}" >/dev/null
