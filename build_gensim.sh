#!/usr/bin/env bash
# ./build_gensim.sh PYTHON FOLDER   write a wheel of gensim for that Python into the folder. It needs a C++ compiler.
#
# gensim 4.4.0 has no wheel for Python 3.14 or later, and the C files in its source archive are too old to compile
# there. Without them, its build makes new ones with Cython.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$1" -m pip download --quiet --no-deps --no-binary gensim --dest "$scratch" gensim==4.4.0
tar -xzf "$scratch/gensim-4.4.0.tar.gz" -C "$scratch"
project=$scratch/gensim-4.4.0
find "$project/gensim" \( -name '*.c' -o -name '*.cpp' \) -delete
# The archive lacks the Cython source of its fuzzy search, which word2vec does not use.
echo 'FastSS = editdist = None' >"$project/gensim/similarities/fastss.pyx"
CFLAGS="${CFLAGS:--O2 -g0}" "$1" -m pip wheel --quiet --no-deps --wheel-dir "$2" "$project"
