# shellcheck shell=bash
# Functions that install what is missing, for examples/run, tests/run and .ci/run.

# What Debian does not package goes here. The tests look in the same place.
export FARCL_TEST_TOOLS=${FARCL_TEST_TOOLS:-$HOME/.cache/farcl-test-tools}

say() {
    echo "$0: $*" >&2
}

fail() {
    say "$@"
    exit 1
}

have() {
    command -v "$1" >/dev/null
}

need_rust() {
    have cargo || PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
    have cargo || fail "cargo is missing; install Rust with rustup"
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    else
        have sudo || fail "sudo is missing; run this as root: $*"
        sudo "$@"
    fi
}

# need_debian PACKAGE...
need_debian() {
    if ! have apt-get; then
        say "this is not Debian; going on as if the equivalents of these were installed: $*"
        return
    fi
    local package missing=()
    for package; do
        dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -x installed >/dev/null ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    say "installing ${missing[*]}"
    # One unreachable source among many is no reason to stop: the install fails if it matters.
    as_root apt-get update -qq || true
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
}

# need_python_tool REQUIREMENT...: installs into a virtual environment, whose programs are in $python_tools.
python_tools=$FARCL_TEST_TOOLS/python/bin
need_python_tool() {
    if [[ ! -x $python_tools/pip ]]; then
        need_debian python3-venv
        /usr/bin/python3 -m venv "$FARCL_TEST_TOOLS/python"
    fi
    "$python_tools/pip" install --quiet "$@"
}

# need_conda FOLDER PACKAGE FILE: installs from conda-forge into $FARCL_TEST_TOOLS/FOLDER, unless FILE is there.
need_conda() {
    local prefix=$FARCL_TEST_TOOLS/$1 package=$2 tool
    [[ ! -e $prefix/$3 ]] || return 0
    say "installing $package into $prefix"
    for tool in micromamba mamba conda; do
        if have "$tool"; then
            "$tool" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$package"
            return
        fi
    done
    need_python_tool 'py-rattler~=0.22'
    "$python_tools/python" scripts/conda_install.py "$prefix" "$package"
}

# PyOpenCL's tests are only in its source package, and must be of the installed version.
need_pyopencl_tests() {
    local version folder download
    version=$(/usr/bin/python3 -c 'import pyopencl; print(pyopencl.VERSION_TEXT)')
    folder=$FARCL_TEST_TOOLS/pyopencl-$version
    [[ ! -d $folder/test ]] || return 0
    say "fetching PyOpenCL's tests into $folder"
    need_python_tool pip
    download=$(mktemp -d "$FARCL_TEST_TOOLS/download.XXXXXX")
    "$python_tools/pip" download --quiet --no-deps --no-binary pyopencl --dest "$download" "pyopencl==$version"
    tar -xf "$download"/*.tar.gz -C "$download" --strip-components 1 --no-same-owner
    mkdir -p "$folder"
    mv "$download/test" "$folder/"
    rm -r "$download"
}
