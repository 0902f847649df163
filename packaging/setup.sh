# shellcheck shell=bash
# The set-up that packaging/quickstart, tests/run and .ci/run share. Source it; it sets $source_dir and $build_dir.

source_dir=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck disable=SC2034 # used by the scripts that source this file
build_dir=$(realpath -m "${ISOVIEW_BUILD:-$source_dir/build}")

say() {
	printf '\n== %s\n' "$*"
}

die() {
	printf 'error: %s\nhint: %s\n' "$1" "$2" >&2
	exit 1
}

as_root() {
	if [ "$(id -u)" -eq 0 ]; then
		"$@"
	elif command -v sudo >/dev/null; then
		sudo "$@"
	else
		die "this step needs root, and there is no sudo" "run this script again as root"
	fi
}

# packages_in GROUP...
packages_in() {
	local group
	for group in "$@"; do
		sed -n "s/^$group //p" "$source_dir/packaging/packages.txt"
	done | tr ' ' '\n'
}

# install_packages GROUP...: installs what is missing of those groups, and says so first.
install_packages() {
	local package installed missing=()

	if ! command -v dpkg-query >/dev/null; then
		say "This is not Debian, so nothing is installed. You need the equivalents of: $(packages_in "$@" | xargs)"
		return
	fi
	# With what they provide: a vendor's nodejs brings its own npm, and conflicts with Debian's.
	installed=$(dpkg-query -W -f '${db:Status-Abbrev} ${Package} ${Provides}\n' | sed -n 's/^[ih]i //p' | tr ' ,' '\n')
	for package in $(packages_in "$@"); do
		grep -qxF "$package" <<<"$installed" || missing+=("$package")
	done
	[ ${#missing[@]} -gt 0 ] || return 0

	say "Installing with apt-get, as root: ${missing[*]}"
	# One unreachable third-party source fails the update, though Debian's own lists did arrive.
	as_root apt-get update -qq || echo "apt-get update failed; trying with the lists at hand" >&2
	as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
		-o DPkg::Lock::Timeout=120 "${missing[@]}"
}

# configure DIR [MESON OPTION...]: without options, a directory that is already configured keeps its own.
configure() {
	local dir=$1
	shift
	if [ ! -f "$dir/build.ninja" ]; then
		meson setup "$@" "$dir" "$source_dir"
	elif [ $# -gt 0 ]; then
		meson setup --reconfigure "$@" "$dir" "$source_dir"
	fi
}

# build DIR [MESON OPTION...]
build() {
	say "Building in $1"
	configure "$@"
	ninja -C "$1"
}

# fetch_tool PROGRAM PACKAGE...: puts the program in $build_dir/tools, from the first of the packages that apt offers,
# unless the machine has one. For packages that would start a service: they are unpacked, not installed.
fetch_tool() {
	local tools=$build_dir/tools program=$1 package

	if PATH=$PATH:/usr/sbin:/sbin:$tools command -v "$program" >/dev/null || ! command -v apt-get >/dev/null; then
		return
	fi
	apt-cache show "${@: -1}" >/dev/null 2>&1 || as_root apt-get update -qq || true
	for package in "${@:2}"; do
		[ -z "$(apt-cache search --names-only "^$package\$")" ] || break
	done
	say "Unpacking $program from the package $package into $tools"
	mkdir -p "$tools"
	(cd "$tools" && apt-get download -qq "$package")
	dpkg-deb --fsys-tarfile "$tools/${package}"_*.deb | tar -x -C "$tools" --wildcards --transform='s|.*/||' "*bin/$program"
	rm "$tools/${package}"_*.deb
}
