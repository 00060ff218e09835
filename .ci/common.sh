# shellcheck shell=bash
# What the project's scripts share. Sourcing it moves to the top of the checkout.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

say() {
    echo "$*" >&2
}

die() {
    say "$*"
    exit 1
}

# Leaves out a part that this machine cannot run. CI runs every part.
skip() {
    [[ -z ${CI:-} ]] || die "Cannot run $*"
    say "Skipping $*"
}

# Runs a command, and shows its output only if it fails.
quietly() {
    local output status=0
    output=$("$@" 2>&1) || status=$?
    ((status == 0)) || printf '%s\n' "$output" "Failed with status $status: $*" >&2
    return "$status"
}

# Makes a directory, $scratch, that lasts until the script ends.
make_scratch() {
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
}

# Lists the project's files that match the patterns, new ones included.
files() {
    comm -23 <(git ls-files --cached --others --exclude-standard -- "$@" | sort -u) \
        <(git ls-files --deleted | sort)
}

# Tells whether the machine has a Debian package, or the same thing from elsewhere.
have() {
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>&1) == installed ]] && return
    case $1 in
    libc6-dev) cc -E -include stdio.h -x c /dev/null ;;
    libcriterion-dev) pkg-config criterion ;;
    libjansson-dev) pkg-config jansson ;;
    libuv1-dev) pkg-config libuv ;;
    libzstd-dev) pkg-config libzstd ;;
    zlib1g-dev) pkg-config zlib ;;
    ninja-build) command -v ninja ;;
    *) command -v "$1" ;;
    esac &>/dev/null
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

missing() {
    local package
    for package; do
        have "$package" || echo "$package"
    done
}

# Installs those of the given Debian packages that are missing.
need() {
    local missing
    mapfile -t missing < <(missing "$@")
    ((${#missing[@]})) || return 0

    have apt-get || die "Please install what Debian calls: ${missing[*]}"
    ((EUID == 0)) || have sudo || die "Please run, as root: apt-get install ${missing[*]}"
    say "Installing missing Debian packages: ${missing[*]}"
    # Two stages of CI may get here together, and apt does not wait for all of its own locks.
    local apt=(as_root flock --close /var/lib/apt env DEBIAN_FRONTEND=noninteractive apt-get -q
        -o Acquire::Retries=5 -o DPkg::Lock::Timeout=300)
    # One unreachable source fails the update, though the others may be enough.
    quietly "${apt[@]}" update || true
    quietly "${apt[@]}" install -y --no-install-recommends "${missing[@]}"
}

need_toolchain() {
    need gcc libc6-dev meson ninja-build pkg-config libuv1-dev "$@"
}

# configure NAME [OPTION...]: sets up .build/NAME, afresh if it was set up differently.
configure() {
    local tree=.build/$1 recipe="$PWD ${CC:-} ${*:2}"
    [[ -f $tree/recipe && $(<"$tree/recipe") == "$recipe" ]] && return
    rm -rf "$tree"
    quietly meson setup "$tree" "${@:2}"
    echo "$recipe" >"$tree/recipe"
}

# build NAME [TARGET...]: shows progress on a terminal, and elsewhere only errors.
build() {
    if [[ -t 2 ]]; then
        ninja -C ".build/$1" "${@:2}" >&2
    else
        quietly ninja -C ".build/$1" "${@:2}" 2>&1 | sed '\|^\[[0-9]*/[0-9]*\] |d' >&2
    fi
}

# run_suite PROGRAM: tests spend most of their time waiting, so each core runs three.
run_suite() {
    "$1" --jobs $((3 * $(nproc)))
}

# Debian 12's libuv predates io_uring. This puts conda-forge's in $new_libuv, if it can.
new_libuv=$PWD/.build/conda/libuv
fetch_new_libuv() {
    [[ -f $new_libuv/lib/pkgconfig/libuv.pc ]] && return
    have micromamba || return
    say "Installing libuv 1.52 from conda-forge into .build/conda/libuv"
    for _ in 1 2 3; do
        rm -rf "$new_libuv"
        quietly micromamba create -y -p "$new_libuv" --override-channels -c conda-forge \
            libuv=1.52 && return
    done
    return 1
}

# configure, against that libuv.
configure_with_new_libuv() {
    configure "$@" -Dlibuv=enabled -Dpkg_config_path="$new_libuv/lib/pkgconfig" \
        -Dc_link_args="-Wl,-rpath,$new_libuv/lib"
}
