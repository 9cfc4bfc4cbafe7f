#!/usr/bin/env bash
# Unpacks Debian's cross compiler, qemu-user and arm64 libraries into the given folder. No package of the system changes.
# The status is 77 if that cannot be done here.
set -euo pipefail

root=$1
list=$(dirname "$0")/packages.txt
read -ra tools < <(sed -n 's/^arm  *//p' "$list")
mapfile -t libraries < <(sed -n 's/^build  *//p' "$list" | tr ' ' '\n' | grep -e '-dev$')
libraries+=(libgtest-dev libgmock-dev libc6-dev libgomp1 libstdc++6)

wanted="${tools[*]} ${libraries[*]}"
[[ ! -e $root/packages || $(<"$root/packages") != "$wanted" ]] || exit 0
if [[ ${TAMIS_SETUP:-1} == 0 || $(uname -m) != x86_64 ]] || ! command -v apt-get >/dev/null; then
  exit 77
fi
echo "Unpacking a cross compiler, qemu-user and arm64 libraries into $root" >&2

state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
mkdir -p "$state/lists/partial" "$state/archives/partial"
touch "$state/nothing-installed"
# The system's sources, with lists and a cache of our own. The system's hooks would act on its own cache.
cat >"$state/apt.conf" <<END
#clear APT::Update;
#clear APT::Architectures;
APT::Architectures { "amd64"; "arm64"; };
APT::Sandbox::User "$(id -un)";
Acquire::Languages "none";
Debug::NoLocking "true";
Dir::State::Lists "$state/lists";
Dir::State::extended_states "$state/extended_states";
Dir::Cache "$state";
END
apt=(apt-get -qq -c "$state/apt.conf")
fetch=("${apt[@]}" install --download-only --no-install-recommends)
"${apt[@]}" update || echo "apt-get update failed; trying with the lists at hand." >&2
"${fetch[@]}" "${tools[@]}" >/dev/null
"${fetch[@]}" -o APT::Architecture=arm64 -o Dir::State::status="$state/nothing-installed" "${libraries[@]}" >/dev/null

rm -rf "$root"
mkdir -p "$root"
for package in "$state"/archives/*.deb; do dpkg-deb --extract "$package" "$root"; done
# An absolute link would lead out of the folder.
find "$root" -type l -lname '/*' -print0 | while read -rd '' link; do
  ln -sfnr "$root$(readlink "$link")" "$link"
done
echo "$wanted" >"$root/packages"
