#!/usr/bin/env bash
# Train and score every system of Garg et al. (2019), and print the paper's table.
#
#   examples/ladder.sh DATA SRC TGT [WORK] [-- FLAGS OF fairseq-train]
#
# DATA holds tokenised text, one sentence a line: {train,valid,test}.{SRC,TGT}, and test.gold with
# 0-based source-target links. BLEU is scored on bleu.{SRC,TGT} if they are there, or else on test.
# Each row is kept in WORK/rows as it finishes. Run the same command again to resume.
#
#   SIZE=base   the paper's network and settings, on every visible GPU. So is SIZE=big
#   SIZE=small  a network that two CPU cores train in about twenty minutes (the default)
#   ROWS=...    make only these rows, and what they need
#   VOCABULARY  the number of subwords
set -euo pipefail
. "$(dirname "$0")/recipe.sh" ladder "$@"

size=${SIZE:-small}
ladder="all-layers layer-average multi-task full-context ibm4 ibm4-labels"

paper=(--dropout 0.1 --lr 3e-4 --lr-scheduler inverse_sqrt --warmup-updates 4000 --max-tokens 4096
    --max-update 100000 --save-interval-updates 1000 --validate-interval-updates 1000
    --validate-interval 1000000 --patience 5)
case $size in
base) settings=(--arch transformer_align "${paper[@]}" --update-freq 8) vocabulary=32000 ;;
big)
    settings=(--arch transformer_wmt_en_de_big_align "${paper[@]}" --dropout 0.3 --lr 1e-3
        --update-freq 16) vocabulary=32000
    ;;
small)
    settings=(--arch transformer_align_small --dropout 0 --clip-norm 1 --lr 3e-3 --lr-scheduler fitted
        --warmup-updates 400 --max-tokens 1200 --max-update 2400 --save-interval-updates 400
        --num-workers 0 --distributed-world-size 1) vocabulary=8000
    ;;
*) echo "SIZE must be small, base or big, not $size" >&2 && exit 2 ;;
esac
vocabulary=${VOCABULARY:-$vocabulary}
bleu=$data/bleu
[ -f "$bleu.$src" ] || bleu=$data/test

prepare() { # LABELS [FILE]
    [ -d "$work/data-$1" ] || fairseq-align prepare "$data"/train.{"$src","$tgt"} \
        --valid "$data"/valid.{"$src","$tgt"} --test "$bleu".{"$src","$tgt"} \
        --source-lang "$src" --target-lang "$tgt" --labels "${2:-$1}" --labels-base 0 \
        --vocab-size "$vocabulary" --out "$work/data-$1"
}

train_one() { # FROM TO NETWORK LABELS FLAGS...
    exec fairseq-train "$work/data-$4" --user-dir fairseq_align -s "$1" -t "$2" \
        --share-all-embeddings --criterion label_smoothed_cross_entropy_with_alignment \
        --label-smoothing 0.1 --optimizer adam --adam-betas '(0.9, 0.98)' \
        --save-dir "$work/$3/$1-$2" --no-epoch-checkpoints --keep-interval-updates 1 \
        --log-format simple "${settings[@]}" ${flags[@]+"${flags[@]}"} "${@:5}" \
        >>"$work/$3/$1-$2.log" 2>&1
}

train() { # NETWORK LABELS FLAGS...
    local pair job jobs=()
    [ ! -f "$work/$1/trained" ] || return 0
    mkdir -p "$work/$1"
    ln -sfn "../data-$2" "$work/$1/data"
    echo "Training $1; the logs are in $work/$1" >&2
    for pair in "$src $tgt" "$tgt $src"; do
        if [ "$size" = small ]; then # a core for each direction
            OMP_NUM_THREADS=1 train_one $pair "$@" &
            jobs+=($!)
        elif [ ! -f "$work/$1/${pair/ /-}.trained" ]; then
            (train_one $pair "$@") || stopped "$work/$1"/*.log
            touch "$work/$1/${pair/ /-}.trained"
        fi
    done
    for job in ${jobs[@]+"${jobs[@]}"}; do wait "$job" || stopped "$work/$1"/*.log; done
    touch "$work/$1/trained"
}

align() { # NETWORK TEXT FLAGS...
    fairseq-align align "$work/$1/$src-$tgt/checkpoint_best.pt:$work/$1/$tgt-$src/checkpoint_best.pt" \
        "$data/$2".{"$src","$tgt"} --data "$work/$1/data" "${@:3}"
}

translate() { # NETWORK
    fairseq-generate "$work/$1/data" --user-dir fairseq_align -s "$src" -t "$tgt" --max-tokens 2000 \
        --path "$work/$1/$src-$tgt/checkpoint_best.pt" --remove-bpe sentencepiece \
        2>>"$work/$1/generate.log" | grep -a '^H-' | sort -t- -k2,2n | cut -f3
}

plain() {
    prepare none
    train plain none --alignment-lambda 0 --no-full-context-alignment --no-alignment-null
}

own_labels() {
    plain
    keep "$work/self.links" align plain train --read-layer -2
    prepare self "$work/self.links"
}

ibm4() { # It learns and aligns in one run, so the test text is appended to the training text.
    local language
    for language in "$src" "$tgt"; do
        keep "$work/both.$language" awk 1 "$data"/{train,test}."$language"
    done
    keep "$work/ibm4.links" fairseq-align label "$work"/both.{"$src","$tgt"} --method ibm4 \
        --forward-out "$work/ibm4.forward" --reverse-out "$work/ibm4.reverse"
    pairs=$(awk 'END { print NR }' "$data/train.$src")
}

# A row is its name, precision, recall and AER for each of three sets of links, and BLEU.
rates() { # ROW
    local links
    keep "$work/links/$1.joined" fairseq-align symmetrize "$work/links/$1".{forward,reverse}
    printf '| %s ' "$1"
    for links in forward reverse joined; do
        fairseq-align score "$work/links/$1.$links" "$data/test.gold" |
            awk '{ printf "| %s | %s | %s ", $4, $6, $2 }'
    done
}

network_row() { # ROW NETWORK FLAGS...
    local direction score
    for direction in forward reverse; do
        keep "$work/links/$1.$direction" align "$2" test --direction $direction "${@:3}"
    done
    keep "$work/$2/translations" translate "$2"
    score=$(sacrebleu "$bleu.$tgt" -i "$work/$2/translations" -tok none --force -b)
    rates "$1"
    echo "| $score |"
}

row() {
    local direction
    case $1 in
    all-layers) plain; network_row "$1" plain --read-layer all ;;
    layer-average) plain; network_row "$1" plain --read-layer -2 ;;
    multi-task) own_labels; train "$1" self --load-alignments; network_row "$1" "$1" ;;
    full-context)
        own_labels
        train "$1" self --load-alignments --full-context-alignment
        network_row "$1" "$1"
        ;;
    ibm4)
        ibm4
        for direction in forward reverse; do
            keep "$work/links/ibm4.$direction" tail -n +$((pairs + 1)) "$work/ibm4.$direction"
        done
        rates ibm4
        echo "| |"
        ;;
    ibm4-labels)
        ibm4
        keep "$work/ibm4.train" head -n "$pairs" "$work/ibm4.links"
        prepare ibm4 "$work/ibm4.train"
        train "$1" ibm4 --load-alignments --full-context-alignment
        network_row "$1" "$1"
        ;;
    esac
}

require "$data"/{train,valid,test}.{"$src","$tgt"} "$data/test.gold"
for name in ${ROWS:=$ladder}; do
    [[ " $ladder " == *" $name "* ]] || { echo "ROWS may name: $ladder" >&2 && exit 2; }
done
same_settings "$size" "$vocabulary"
mkdir -p "$work"/{rows,links}
for name in $ROWS; do keep "$work/rows/$name" row "$name"; done

echo "| System | $src→$tgt P | R | AER | $tgt→$src P | R | AER | Joined P | R | AER | $src→$tgt BLEU |"
echo "|---|---|---|---|---|---|---|---|---|---|---|"
for name in $ladder; do [ ! -f "$work/rows/$name" ] || cat "$work/rows/$name"; done
