#!/usr/bin/env bash
# Prints the folder of Arrow's C++ libraries and headers, which it first takes from the pyarrow of requirements-dev.txt.
# Debian has no package of them. With TAMIS_SETUP=0 it prints nothing if they are not there.
set -euo pipefail

pinned=$(grep '^pyarrow==' "$(dirname "$0")/../requirements-dev.txt")
folder=${XDG_CACHE_HOME:-$HOME/.cache}/tamis/arrow-${pinned#*==}

if [[ ! -d $folder ]]; then
  [[ ${TAMIS_SETUP:-1} != 0 ]] || exit 0
  # A second caller waits for the first.
  mkdir -p "$(dirname "$folder")"
  exec 9>"$folder.lock"
  flock 9
fi
if [[ ! -d $folder ]]; then
  echo "Installing Arrow's libraries ($pinned) into $folder" >&2
  rm -rf "$folder.part"
  # Nothing of its Python is used, so any version's wheel will do.
  PIP_ROOT_USER_ACTION=ignore python3 -m pip install --quiet --disable-pip-version-check --no-deps --no-compile \
    --only-binary :all: --python-version 3.11 --target "$folder.part" "$pinned" >&2
  mv "$folder.part" "$folder"
fi
echo "$folder/pyarrow"
