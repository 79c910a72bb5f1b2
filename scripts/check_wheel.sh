#!/usr/bin/env bash
# Install the wheel as a user would, with no constraints and outside the checkout. Then train,
# align and translate with it.
#
#   scripts/check_wheel.sh [REQUIREMENT...]    what the user has already, such as torch==2.6.0
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

"${PYTHON:-python3}" -m venv tools
tools/bin/pip install -q --disable-pip-version-check uv
mkdir source
cp -r "$checkout"/{fairseq_align,_fairseq_align_hook.py,setup.py,pyproject.toml,README.md} source
tools/bin/uv build -q --wheel --python tools/bin/python --out-dir . source
tools/bin/uv venv -q --python tools/bin/python env
[ $# = 0 ] || tools/bin/uv pip install -q --python env "$@"
before=$(tools/bin/uv pip freeze --python env 2>/dev/null | grep '^torch==' || true)
tools/bin/uv pip install -q --python env ./*.whl
[ -z "$before" ] || tools/bin/uv pip freeze --python env 2>/dev/null | grep -Fx "$before" >/dev/null ||
    { echo "Installing the wheel replaced $before" >&2 && exit 1; }
PATH=$work/env/bin:$PATH
python -c 'import torch; print("The wheel is installed with torch", torch.__version__)'

run() { # A warning from a library at exit is a fault too.
    "$@" 2>errors || { cat errors >&2 && exit 1; }
    ! grep -E 'Traceback|nanobind|leaked' errors >&2 || exit 1
}
python "$checkout/examples/toy_corpus.py" toy >/dev/null
run fairseq-align train toy/train.{en,fr} --out first --tokenize --no-networks
run fairseq-align train toy/train.{en,fr} --out model --from first -- --max-update 60 --max-tokens 400
run fairseq-align align model toy/test.{en,fr} --network-only --out links
run fairseq-align translate model toy/test.en --beam 1 --out translations
run fairseq-generate model.work/data-bin --user-dir fairseq_align -s en -t fr --gen-subset valid \
    --path model/forward.pt --beam 1 --max-len-b 20 --print-alignment --results-path generated
grep -q '^A-.*[0-9]-[0-9]' generated/*.txt
[ "$(grep -c '|||' translations)" = "$(grep -c '' toy/test.en)" ]
fairseq-align score links toy/test.gold | tee score
awk '$2 > 35 { print "The networks learned no links"; exit 1 }' score
