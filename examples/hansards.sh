#!/usr/bin/env bash
# Train English-French in both directions on two CPU cores, then score links and translations.
# This recipe uses fairseq's own commands. The training labels come from eflomal, and the links come
# from the networks alone. `fairseq-align train` does all this in one step, and gives better links.
#
#   examples/hansards.sh DATA [WORK]
#
# DATA holds tokenised text, one sentence a line: {train,valid,test}.{en,fr}, and test.gold with
# 0-based English-French links. Run it again to resume.
#
# The text is the Canadian Hansards, sentence-aligned by Ulrich Germann. The gold links are by Franz
# Och and Hermann Ney. Both are published, for research, with the 2003 shared task of Rada Mihalcea
# and Ted Pedersen: https://web.eecs.umich.edu/~mihalcea/wpt/
# `python examples/paper/fetch.py OUT en-fr --pairs 100000 --max-words 30` makes such a folder.
set -euo pipefail

data=${1:?usage: $0 DATA [WORK]}
work=${2:-hansards}
updates=${UPDATES:-3500}
hours=${HOURS:-1.2} # on a slower machine, training makes fewer updates in this time

[ -d "$work/data-bin" ] || fairseq-align prepare "$data"/train.{en,fr} --out "$work/data-bin" \
    --valid "$data"/valid.{en,fr} --test "$data"/test.{en,fr} --labels eflomal --vocab-size 8000

# One single-threaded process for each direction uses two cores better than two threads in one.
train() {
    OMP_NUM_THREADS=1 exec fairseq-train "$work/data-bin" --user-dir fairseq_align -s "$1" -t "$2" \
        --arch transformer_align_small --share-all-embeddings --dropout 0 \
        --full-context-alignment --alignment-readout input --alignment-null \
        --load-alignments --criterion label_smoothed_cross_entropy_with_alignment \
        --alignment-lambda 2 --label-smoothing 0.1 \
        --optimizer adam --adam-betas '(0.9, 0.98)' --clip-norm 1 --max-tokens 1200 \
        --lr 3e-3 --lr-scheduler fitted --warmup-updates 400 \
        --max-update "$updates" --stop-time-hours "$hours" \
        --save-dir "$work/$1-$2" --save-interval-updates 500 --keep-interval-updates 1 \
        --no-epoch-checkpoints --num-workers 0 --distributed-world-size 1 --log-format simple \
        >>"$work/$1-$2.log" 2>&1
}
if [ ! -f "$work/trained" ]; then
    echo "Training; the logs are $work/en-fr.log and $work/fr-en.log" >&2
    trap 'kill $(jobs -p) 2>/dev/null' EXIT
    train en fr &
    forward=$!
    train fr en &
    wait "$forward" && wait "$!" || { tail -n 1 "$work"/{en-fr,fr-en}.log >&2 && exit 1; }
    trap - EXIT
    touch "$work/trained"
fi

for direction in forward reverse; do
    fairseq-align align "$work/en-fr/checkpoint_best.pt:$work/fr-en/checkpoint_best.pt" \
        "$data"/test.{en,fr} --data "$work/data-bin" --direction $direction \
        --out "$work/test.$direction"
done
fairseq-align symmetrize "$work"/test.{forward,reverse} --method grow-diagonal --out "$work/test.both"

fairseq-generate "$work/data-bin" --user-dir fairseq_align -s en -t fr \
    --path "$work/en-fr/checkpoint_best.pt" --print-alignment --remove-bpe sentencepiece \
    --max-tokens 2000 >"$work/test.out" 2>"$work/generate.log"
grep -m 3 -E '^[SHA]-' "$work/test.out"
grep '^H-' "$work/test.out" | sort -t- -k2,2n | cut -f3 >"$work/test.translated"

for links in forward reverse both; do
    printf '%-9s' $links
    fairseq-align score "$work/test.$links" "$data/test.gold"
done
sacrebleu "$data/test.fr" --input "$work/test.translated" --tokenize none --force --format text
