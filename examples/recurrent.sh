#!/usr/bin/env bash
# Train LSTM translators that differ only in their attention, and plot BLEU by source length.
#
#   examples/recurrent.sh DATA SRC TGT [WORK] [-- FLAGS OF fairseq-train]
#
# DATA holds raw text, one sentence a line: {train,valid,test}.{SRC,TGT}. ATTENTION lists the systems,
# from none (the bottleneck), dot, bilinear and additive. Run the same command again to resume.
set -euo pipefail
. "$(dirname "$0")/recipe.sh" recurrent "$@"

systems=${ATTENTION:-none dot}
vocabulary=${VOCABULARY:-4000}
require "$data"/{train,valid,test}.{"$src","$tgt"}
python -c 'import matplotlib' # the plot needs it, so fail before training
same_settings "$vocabulary"

[ -d "$work/data-bin" ] || fairseq-align prepare "$data"/train.{"$src","$tgt"} --tokenize \
    --valid "$data"/valid.{"$src","$tgt"} --source-lang "$src" --target-lang "$tgt" \
    --labels none --vocab-size "$vocabulary" --out "$work/data-bin"

train() { # ATTENTION
    OMP_NUM_THREADS=1 exec fairseq-train "$work/data-bin" --user-dir fairseq_align -s "$src" -t "$tgt" \
        --arch lstm_align --decoder-attention "$1" --share-all-embeddings --dropout 0.1 \
        --encoder-embed-dim 128 --encoder-hidden-size 96 --encoder-bidirectional \
        --criterion label_smoothed_cross_entropy_with_alignment --alignment-lambda 0 \
        --label-smoothing 0.1 --optimizer adam --adam-betas '(0.9, 0.98)' --clip-norm 1 \
        --lr 5e-3 --lr-scheduler fitted --warmup-updates 150 --max-tokens 1200 --max-update 1600 \
        --save-dir "$work/$1" --no-epoch-checkpoints --num-workers 0 --distributed-world-size 1 \
        --log-format simple ${flags[@]+"${flags[@]}"} >>"$work/$1.log" 2>&1
}
translate() { # ATTENTION
    fairseq-align translate "$work/$1/checkpoint_best.pt" "$data/test.$src" --data "$work/data-bin" |
        sed 's/ ||| [0-9 -]*$//'
}

echo "Training; the logs are in $work" >&2
running=() translations=()
for system in $systems; do
    if [ ! -f "$work/$system.trained" ]; then
        train "$system" &
        running+=("$!:$system")
    fi
done
for job in ${running[@]+"${running[@]}"}; do
    wait "${job%:*}" || stopped "$work/${job#*:}.log"
    touch "$work/${job#*:}.trained"
done
for system in $systems; do
    keep "$work/$system.$tgt" translate "$system"
    translations+=("$work/$system.$tgt")
done
python "$(dirname "$0")/bleu_by_length.py" "$data"/test.{"$src","$tgt"} "$work/bleu.svg" "${translations[@]}"
