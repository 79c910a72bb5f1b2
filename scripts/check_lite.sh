#!/usr/bin/env bash
# Install the light distribution from a git URL, with the newest pip and no compiler. Then train
# and align with it. The URL is that of this checkout, so only committed changes are tested.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'echo "$0: line $LINENO failed" >&2' ERR
cd "$work"
unset PYTHONPATH

"${PYTHON:-python3}" -m venv env
PATH=$work/env/bin:$PATH
pip install -q --upgrade pip
pip install -q --no-compile --only-binary :all: "git+file://${checkout// /%20}#subdirectory=packaging/lite"
if pip list 2>/dev/null | grep -iE '^(torch|fairseq|eflomal) '; then
    echo "The light distribution must not install these" >&2
    exit 1
fi

python "$checkout/examples/toy_corpus.py" toy
fairseq-align train toy/train.{en,fr} --out model --no-networks
fairseq-align align model toy/test.{en,fr} --out links
fairseq-align score links toy/test.gold | tee score
awk '$2 > 10 { print "The HMM learned no links"; exit 1 }' score
fairseq-align view toy/test.{en,fr} links --out page.html

refused() { # The command must fail with no traceback, and say how to install the first argument.
    if "${@:2}" 2>errors || grep -q Traceback errors || ! grep -q "pip install .*$1" errors; then
        cat errors >&2
        echo "This did not say how to install $1: ${*:2}" >&2
        exit 1
    fi
}
refused matplotlib fairseq-align view toy/test.{en,fr} links --out figure.svg
refused fairseq==0.12.2 fairseq-align train toy/train.{en,fr} --out networks
refused transformers fairseq-align align labse toy/test.{en,fr}
echo "The light distribution works with $(pip --version | cut -d' ' -f1,2)"
