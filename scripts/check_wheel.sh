#!/usr/bin/env bash
# Build the wheel and install it outside the checkout. Then train, align and translate with it.
#
#   scripts/check_wheel.sh [REQUIREMENT...]
#       Install as a user would, with no constraints. That downloads the newest torch, unless the
#       requirements name what the user has already, such as torch==2.6.0.
#   scripts/check_wheel.sh --libraries-from VENV
#       Download nothing, and use the libraries of an existing environment. CI does this.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
lender=
[ "${1:-}" != --libraries-from ] || lender=$(cd "$2" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'echo "$0: line $LINENO failed" >&2' ERR
cd "$work"
unset PYTHONPATH

install_with_new_libraries() {
    "${PYTHON:-python3}" -m venv tools
    tools/bin/pip install -q --disable-pip-version-check uv
    tools/bin/uv build -q --wheel --python tools/bin/python --out-dir . source
    tools/bin/uv venv -q --python tools/bin/python env
    [ $# = 0 ] || tools/bin/uv pip install -q --python env "$@"
    before=$(tools/bin/uv pip freeze --python env 2>/dev/null | grep '^torch==' || true)
    tools/bin/uv pip install -q --python env ./*.whl
    [ -z "$before" ] || tools/bin/uv pip freeze --python env 2>/dev/null | grep -Fx "$before" >/dev/null ||
        { echo "Installing the wheel replaced $before" >&2 && exit 1; }
}

site_packages() { "$1/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))'; }

install_with_borrowed_libraries() {
    "$lender/bin/python" -m pip wheel -q --no-deps --no-build-isolation ./source
    "$lender/bin/python" -m venv --without-pip env
    "$lender/bin/python" -m pip --python env install -q --no-deps ./*.whl
    # Python reads no .pth file in a folder added in this way. The lender's editable install of
    # the checkout therefore stays hidden, and only the wheel can supply the package and its hook.
    site_packages "$lender" >"$(site_packages env)/libraries.pth"
    sed "1s|.*|#!$work/env/bin/python|" "$lender/bin/fairseq-generate" >env/bin/fairseq-generate
    chmod +x env/bin/fairseq-generate
}

mkdir source
cp -r "$checkout"/{fairseq_align,_fairseq_align_hook.py,setup.py,pyproject.toml,README.md} source
if [ -n "$lender" ]; then
    install_with_borrowed_libraries
else
    install_with_new_libraries "$@"
fi
PATH=$work/env/bin:$PATH
python -c 'import sys, fairseq_align; assert fairseq_align.__file__.startswith(sys.prefix)'
python -c 'from importlib.metadata import version; print("The wheel runs on torch", version("torch"))'

run() { # Fail also if a library prints a warning at exit.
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
[ "$(grep -c '' translations)" = "$(grep -c '' toy/test.en)" ]
# So short a training leaves a few translations that never end, and their lines stay empty.
[ "$(grep -c '|||' translations)" -gt 150 ]
fairseq-align score links toy/test.gold | tee score
awk '$2 > 35 { print "The networks learned no links"; exit 1 }' score
