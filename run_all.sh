#!/usr/bin/env bash
# ./run_all.sh [run options]   make .venv, run every task x model, publish leaderboards/
# ./run_all.sh test [pytest options]   make .venv, run the tests
# ./run_all.sh setup           make .venv, and no more
set -euo pipefail
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
python=$here/.venv/bin/python

# A folder made by `bundle` brings its own wheels and encoders.
if [[ -d $here/wheels ]]; then
    export PIP_NO_INDEX=1 PIP_FIND_LINKS=file://${here// /%20}/wheels HF_HUB_CACHE=$here/encoders HF_HUB_OFFLINE=1
fi

# Prints a Python's version, if NoteRisk supports it.
supported() {
    "$1" -c 'import sys; v = sys.version_info[:2]; print(*v) if v >= (3, 14) else sys.exit(1)' 2>/dev/null
}

find_python() {
    local candidates=("$python" python3.14 python3 python3.15 python)
    [[ -n ${PYTHON:-} ]] && candidates=("$PYTHON")
    for candidate in "${candidates[@]}"; do
        if supported "$candidate" >/dev/null; then
            echo "$candidate"
            return
        fi
    done
    echo "NoteRisk needs Python 3.14 or later. Install it, or name it with PYTHON=/path/to/python." >&2
    return 2
}

# Only the two word2vec models need gensim, so the rest works without it.
install_gensim() {
    local wheels=$here/wheels
    if [[ ! -d $wheels ]]; then
        wheels=$here/.venv/wheels
        "$here/build_gensim.sh" "$python" "$wheels" || return
    fi
    "$python" -m pip install --quiet --constraint "$here/constraints.txt" "$wheels"/gensim-*.whl
}

base=$(find_python)
if [[ -e $here/.venv && $(supported "$python") != "$(supported "$base")" ]]; then
    echo "Replacing $here/.venv, which was made with another version of Python" >&2
    "$base" -m venv --clear "$here/.venv"
fi
wanted=$(echo "$here" | cat - "$here/constraints.txt" "$here/pyproject.toml" | cksum)
if [[ $(cat "$here/.venv/installed" 2>/dev/null) != "$wanted" ]]; then
    echo "Setting up $here/.venv" >&2
    "$base" -m venv "$here/.venv"
    "$python" -m pip install --quiet --constraint "$here/constraints.txt" --editable "${here}[test]" >&2
    "$python" -c 'import gensim' 2>/dev/null || install_gensim >&2 ||
        echo "gensim could not be built, so the word2vec models will be skipped. See docs/install.md." >&2
    echo "$wanted" >"$here/.venv/installed"
fi

case ${1:-} in
setup) exit ;;
test) cd "$here" && exec "$python" -m pytest --numprocesses auto --maxprocesses 8 --dist loadgroup "${@:2}" ;;
esac

# An option that is given again replaces the one before it, so the user's --task or --model wins.
out=runs previous='' publish=yes status=0
for word in "$@"; do
    [[ $previous == --out ]] && out=$word
    [[ $word == --out=* ]] && out=${word#--out=}
    [[ $word == --dry-run || $word == --help ]] && publish=no
    previous=$word
done
"$python" -m bench run --task all --model all --ablations "$@" || status=$?
if [[ $publish == yes && $status -le 1 ]]; then
    "$python" -m bench publish --out "$out"
fi
exit "$status"
