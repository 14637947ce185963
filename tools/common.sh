# shellcheck shell=bash
# Sourced by the scripts beside it. Moves to the top of the checkout.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

# The distribution's own, which sees the python3-* packages.
export PYTHON=/usr/bin/python3

say() {
	printf '==> %s\n' "$*" >&2
}

die() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
	exit 1
}

as_root() {
	if ((EUID == 0)); then
		"$@"
	elif command -v sudo >/dev/null; then
		sudo "$@"
	else
		die "'$1' needs root, and sudo is not installed. Run this as root."
	fi
}

# Shows the output only if the command fails.
quietly() {
	local output

	output=$("$@" 2>&1) || {
		printf '%s\n' "$output" >&2
		return 1
	}
}

is_installed() {
	[[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed* ]]
}

# Prints the first of the packages that apt has, or else the last, for apt to complain about.
first_available() {
	while (($# > 1)) && ! LC_ALL=C apt-cache policy "$1" | grep 'Candidate: [0-9]' >/dev/null; do
		shift
	done
	echo "$1"
}

# install_packages LIST...: what is missing of tools/packages/LIST.txt
install_packages() {
	local list choices missing=() chosen=()

	if ! command -v apt-get >/dev/null; then
		say "No apt here. If a step fails, install the equivalents of the lists in tools/packages."
		return
	fi
	for list; do
		while read -r choices; do
			# shellcheck disable=SC2086 # one word for each choice
			is_installed "$(first_available ${choices//|/ })" || missing+=("$choices")
		done < <(grep -Ev '^(#|$)' "tools/packages/$list.txt")
	done
	((${#missing[@]})) || return 0

	say "Installing ${missing[*]}"
	((EUID == 0)) || as_root true
	quietly as_root apt-get update || say "Carrying on with the package lists as they are"
	for choices in "${missing[@]}"; do
		# shellcheck disable=SC2086
		chosen+=("$(first_available ${choices//|/ })")
	done
	quietly as_root env DEBIAN_FRONTEND=noninteractive apt-get install --yes \
		--no-install-recommends -o DPkg::Lock::Timeout=300 -o Acquire::Retries=3 "${chosen[@]}"
}

# What package.json pins, for the linters and the tests. Any Node.js from 18 on will do.
install_node_modules() {
	command -v npm >/dev/null || install_packages node
	[[ node_modules/.package-lock.json -nt package-lock.json ]] && return
	say "Installing what package.json lists"
	quietly npm ci --ignore-scripts --no-audit --no-fund
}

# Ubuntu 22.04 has libbpf 0.5. There, this builds the version that Debian 12 has, into the cache.
provide_libbpf() {
	local tag=v1.1.2 commit=c504f227df9b47576a04314df161d76b2261eb4d
	local folder=${XDG_CACHE_HOME:-$HOME/.cache}/clrbpf/libbpf-$tag

	pkg-config --atleast-version 1.1 libbpf && return
	if [[ ! -e $folder/lib/libbpf.a ]]; then
		install_packages libbpf
		say "Building libbpf $tag, since this system has none as new"
		rm -rf "$folder"
		quietly git clone --depth 1 --branch "$tag" https://github.com/libbpf/libbpf "$folder/source"
		[[ $(git -C "$folder/source" rev-parse HEAD) == "$commit" ]] ||
			die "libbpf's tag $tag is not the commit $commit"
		quietly make -C "$folder/source/src" -j "$(nproc)" BUILD_STATIC_ONLY=1 EXTRA_CFLAGS=-fPIE \
			PREFIX="$folder" LIBDIR="$folder/lib" install install_uapi_headers
	fi
	export PKG_CONFIG_PATH=$folder/lib/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
}

# configure FOLDER [CMAKE_OPTION...]. A folder that exists keeps its generator.
configure() {
	provide_libbpf
	CMAKE_GENERATOR=Ninja quietly cmake -S . -B "$@"
}

# build FOLDER TARGET...
build() {
	say "Building ${*:2} in $1"
	quietly cmake --build "$1" --parallel "$(nproc)" --target "${@:2}"
}

# Into build, or with SANITIZE=1 into build-sanitize. WERROR=1 makes warnings errors.
build_for_tests() {
	if [[ ${SANITIZE-} ]]; then
		CC=clang configure build-sanitize -DCLRBPF_FUZZ=ON \
			-DCMAKE_C_FLAGS_RELWITHDEBINFO='-O1 -g1' ${WERROR:+-DCLRBPF_WERROR=ON}
	else
		configure build ${WERROR:+-DCLRBPF_WERROR=ON}
	fi && build "build${SANITIZE:+-sanitize}" clrbpf test_programs
}
