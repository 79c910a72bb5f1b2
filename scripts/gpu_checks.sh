#!/usr/bin/env bash
# Run the checks that need a GPU: half precision, our training speed against stock fairseq's, and the
# paper's ablation with its base model.
#
#   scripts/gpu_checks.sh DATA SRC TGT [WORK] [-- FLAGS OF fairseq-train]
#
# DATA is a folder from examples/paper/fetch.py. Each call stops after MINUTES (default: 9), with exit
# status 124. Call it again with the same WORK until it exits with 0. The results are in WORK/*.md.
#
# IBM Model 4 takes hours on the whole Hansards and cannot be resumed, but it needs no GPU. So first
# run this script on any machine with CPU_STEPS=1.
set -euo pipefail
examples=$(dirname "$0")/../examples
if [ -z "${CPU_STEPS-}" ] && [ -z "${IS_TIMED-}" ]; then
    IS_TIMED=1 exec timeout "${MINUTES:-9}m" "$0" "$@"
fi
. "$examples/recipe.sh" gpu-checks "$@"

# fairseq resets its --patience count at each restart, so the plain network gets a fixed number of updates.
export SIZE=base PLAIN_UPDATES=${PLAIN_UPDATES:-20000}
ablation() { "$examples/ablation.sh" "$data" "$src" "$tgt" "$work/ablation" -- --fp16 ${flags[@]+"${flags[@]}"}; }

sample() {
    local language
    for language in "$src" "$tgt"; do
        keep "$work/sample.$language" head -n 50000 "$data/train.$language"
    done
    [ -d "$work/sample" ] || fairseq-align prepare "$work"/sample.{"$src","$tgt"} --out "$work/sample"
}

train() { # LOG FLAGS...
    fairseq-train "$work/sample" -s "$src" -t "$tgt" --arch transformer_align --share-all-embeddings \
        --alignment-layer 4 --full-context-alignment --load-alignments --label-smoothing 0.1 \
        --criterion label_smoothed_cross_entropy_with_alignment --optimizer adam --lr 3e-4 \
        --lr-scheduler inverse_sqrt --warmup-updates 200 --max-tokens 4096 --max-update 400 \
        --distributed-world-size 1 --no-save --log-format json --log-interval 50 \
        "${@:2}" ${flags[@]+"${flags[@]}"} >"$work/$1.log" 2>&1 || stopped "$work/$1.log"
}

last() { grep -ao "\"$2\": \"[^\"]*" "$work/$1.log" | tail -n 1 | cut -d'"' -f4; } # LOG KEY

row() { # NAME FLAGS...
    train "$@"
    echo "| $1 | $(last "$1" train_wps) | $(last "$1" valid_loss) | $(last "$1" valid_alignment_loss) |"
}

mkdir -p "$work/rows"
sample
if [ -n "${CPU_STEPS-}" ]; then
    ROWS=ibm4 ablation
    exit
fi

keep "$work/rows/1" row stock
keep "$work/rows/2" row float32 --user-dir fairseq_align
keep "$work/rows/3" row fp16 --user-dir fairseq_align --fp16
keep "$work/rows/4" row bf16 --user-dir fairseq_align --bf16
keep "$work/rows/5" row refiner-fp16 --user-dir fairseq_align --fp16 --alignment-refiner
{
    printf '| Training | Tokens a second | Validation loss | Alignment loss |\n|---|---|---|---|\n'
    cat "$work"/rows/?
} | tee "$work/training.md"
# The losses in half precision must be within 5% of those in float32.
awk -F'|' 'NR == 2 { loss = $4; links = $5 }
    NR > 2 && !($4 + 0 > 0 && $4 < 1.05 * loss && $5 < 1.05 * links) { print $2 "diverged"; bad = 1 }
    END { exit bad }' "$work"/rows/? >&2

keep "$work/ablation.md" ablation
cat "$work/ablation.md"
