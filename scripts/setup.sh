# The set-up that scripts/demo, scripts/test, scripts/check and .ci/run share. Source it; it is quick once done.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv

note() { echo "$*" >&2; }

fail() {
    note "$*"
    exit 1
}

# Fails where there is no apt, or no right to use it.
apt_install() {
    [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null || return 1
    note "Installing $* with apt..."
    apt-get update -qq >&2 || true
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >&2
}

make_venv() {
    local python=${PYTHON:-python3}
    "$venv/bin/python" -c 'import pip' 2>/dev/null && return
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null ||
        fail "Milepost needs Python 3.11 or later. Install it, and set PYTHON to its path if that is not python3."
    "$python" -c 'import ensurepip' 2>/dev/null || apt_install python3-venv ||
        fail "This Python cannot make virtual environments. On Debian or Ubuntu: sudo apt-get install python3-venv"
    "$python" -m venv "$venv"
}

pip_install() { "$venv/bin/python" -m pip install -qq --disable-pip-version-check "$@" >&2; }

# Changes whenever the install or the web build would come out differently.
fingerprint() (
    cd "$root"
    pwd
    find pyproject.toml constraints.txt hatch_build.py web -name node_modules -prune -o -type f -exec cksum {} + | sort
)

# `set_up run` or `set_up dev`: .venv on PATH, with Milepost installed from this checkout and its web app built.
set_up() {
    local stamp=$venv/milepost-$1.stamp wanted node
    wanted=$(fingerprint)
    if [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ] || ! is_whole "$1"; then
        note "Setting up .venv and building the web app. The first time takes a minute or two."
        make_venv
        if [ "$1" = dev ]; then
            PATH=$venv/bin:$PATH pip_install -c "$root/constraints.txt" -e "$root[dev]"
            # The build brings its own Node.js if it must, but the web app's tests and linter need one too.
            node=$(cd "$root" && PATH=$venv/bin:$PATH python -c 'import hatch_build as b; print(*b.node_requirements())')
            [ -z "$node" ] || pip_install "$node"
        else
            PATH=$venv/bin:$PATH pip_install -c "$root/constraints.txt" -e "$root"
        fi
        echo "$wanted" | tee "$venv/milepost-run.stamp" >"$stamp"
    fi
    export PATH=$venv/bin:$PATH
}

is_whole() {
    [ -x "$venv/bin/python" ] && [ -f "$root/src/milepost/server/static/index.html" ] &&
        { [ "$1" = run ] || [ -d "$root/web/node_modules" ]; }
}
