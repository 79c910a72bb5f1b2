#!/usr/bin/env bash
# The paper's ablation: train and score every system of Garg et al. (2019), and print a table.
#
#   examples/ablation.sh DATA SRC TGT [WORK] [-- FLAGS OF fairseq-train]
#
# DATA holds tokenised text, one sentence a line: {train,valid,test}.{SRC,TGT}, and test.gold with
# 0-based source-target links. BLEU is scored on bleu.{SRC,TGT} if they are there, or else on test.
# If DATA also has dev.{SRC,TGT,gold}, the script uses them to choose λ, the weight of the alignment
# loss, and plots their alignment error rate (AER) during training.
#
# For each direction, a plain network first learns only to translate. Every system then trains that
# network further, for the same number of updates. Each step's result is saved in WORK, so running the
# same command again resumes. These environment variables change the run:
#
#   SIZE=small     a network for two CPU cores (the default)
#   SIZE=base|big  the paper's networks and settings, on every visible GPU
#   ROWS           the rows of the table to compute (default: all)
#   PLAIN_UPDATES  the maximum number of updates for the plain network
#   UPDATES        the number of further updates for each system
#   LAMBDAS        the values of λ to choose from
#   VOCABULARY     the number of subwords
set -euo pipefail
. "$(dirname "$0")/recipe.sh" ablation "$@"

size=${SIZE:-small}
systems="all-layers layer-average multi-task full-context ibm4-labels input-null refined ibm4"
paper_systems="multi-task full-context ibm4-labels" paper_lambda=0.05

paper=(--dropout 0.1 --lr 3e-4 --lr-scheduler inverse_sqrt --warmup-updates 4000 --max-tokens 4096
    --save-interval-updates 250 --validate-interval-updates 250)
plain_stage=(--max-update "${PLAIN_UPDATES:-100000}" --patience 20)
system_stage=(--warmup-updates 500)
case $size in
base) settings=(--arch transformer_align "${paper[@]}" --update-freq 8) vocabulary=32000 updates=5000 ;;
big)
    settings=(--arch transformer_wmt_en_de_big_align "${paper[@]}" --dropout 0.3 --lr 1e-3
        --update-freq 16) vocabulary=32000 updates=5000
    ;;
small)
    settings=(--arch transformer_align_small --dropout 0 --clip-norm 1 --lr-scheduler fitted
        --max-tokens 1200 --num-workers 0 --distributed-world-size 1) vocabulary=4000 updates=3200
    plain_stage=(--lr 3e-3 --warmup-updates 400 --max-update "${PLAIN_UPDATES:-3000}"
        --save-interval-updates 500 --validate-interval-updates 500)
    system_stage=(--lr 1.5e-3 --warmup-updates 50 --max-tokens 600 --required-batch-size-multiple 1
        --save-interval-updates 200 --validate-interval-updates 100 --max-valid-steps 10)
    ;;
*) echo "SIZE must be small, base or big, not $size" >&2 && exit 2 ;;
esac
vocabulary=${VOCABULARY:-$vocabulary} updates=${UPDATES:-$updates} lambdas=${LAMBDAS-0.05 1 4}
bleu=$data/bleu
[ -f "$bleu.$src" ] || bleu=$data/test
gold_sets="dev test"
[ -f "$data/dev.gold" ] || gold_sets=test lambdas=

prepare() { # LABELS [FILE]
    [ -d "$work/data-$1" ] || fairseq-align prepare "$data"/train.{"$src","$tgt"} \
        --valid "$data"/valid.{"$src","$tgt"} --test "$bleu".{"$src","$tgt"} \
        --source-lang "$src" --target-lang "$tgt" --labels "${2:-$1}" --labels-base 0 \
        --vocab-size "$vocabulary" --out "$work/data-$1"
}

train_one() { # FROM TO NETWORK LABELS FLAGS...
    local stage=("${plain_stage[@]}") gold=()
    [ "$3" = plain ] || stage=("${system_stage[@]}" --max-update "$updates"
        --finetune-from-model "$work/plain/$1-$2/checkpoint_best.pt")
    [ "$gold_sets" = test ] || gold=(--gold "$data"/dev.{"$1","$2",gold} --gold-base 0)
    [ "$gold_sets" = test ] || [ "$1" = "$src" ] || gold+=(--flip-gold)
    exec fairseq-train "$work/data-$4" --user-dir fairseq_align -s "$1" -t "$2" \
        --share-all-embeddings --criterion label_smoothed_cross_entropy_with_alignment \
        --label-smoothing 0.1 --optimizer adam --adam-betas '(0.9, 0.98)' \
        --save-dir "$work/$3/$1-$2" --no-epoch-checkpoints --keep-interval-updates 1 \
        --validate-interval 1000000 --save-interval 1000000 --log-format json \
        "${settings[@]}" "${stage[@]}" ${gold[@]+"${gold[@]}"} ${flags[@]+"${flags[@]}"} "${@:5}" \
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
    fairseq-align align "$work/$1/$src-$tgt/checkpoint_last.pt:$work/$1/$tgt-$src/checkpoint_last.pt" \
        "$data/$2".{"$src","$tgt"} --data "$work/$1/data" "${@:3}"
}

translate() { # NETWORK
    fairseq-generate "$work/$1/data" --user-dir fairseq_align -s "$src" -t "$tgt" --max-tokens 2000 \
        --path "$work/$1/$src-$tgt/checkpoint_last.pt" --remove-bpe sentencepiece \
        2>>"$work/$1/generate.log" | grep -a '^H-' | sort -t- -k2,2n | cut -f3
}

lines() { awk 'END { print NR }' "$1"; }

control() { # Train the plain networks, and then train them further without links, as a baseline.
    local network
    prepare none
    for network in plain control; do
        train $network none --alignment-lambda 0 --alignment-heads all \
            --no-full-context-alignment --no-alignment-null
    done
}

ibm4() { # IBM Model 4 aligns only the text that it trains on, so the gold sets' text is appended.
    local language part files
    for language in "$src" "$tgt"; do
        files=()
        for part in train $gold_sets; do files+=("$data/$part.$language"); done
        keep "$work/both.$language" awk 1 "${files[@]}"
    done
    keep "$work/ibm4.links" fairseq-align label "$work"/both.{"$src","$tgt"} --aligner ibm4 \
        --forward-out "$work/ibm4.forward" --reverse-out "$work/ibm4.reverse"
}

own_labels() { # Label the training text in shards, so that an interrupted run loses little work.
    local shard shards=$(($(lines "$data/train.$src") / 200000 + 1))
    for shard in $(seq $shards); do
        keep "$work/self.$shard" align control train --shard "$shard/$shards"
        cat "$work/self.$shard"
    done
}

supervised() { # SYSTEM LAMBDA
    local labels=ibm4 options=(--full-context-alignment)
    case $1 in
    multi-task) labels=self options=(--no-full-context-alignment) ;;
    full-context) labels=self ;;
    input-null) options+=(--alignment-readout input --alignment-null) ;;
    refined) options+=(--alignment-readout input --alignment-null --alignment-refiner) ;;
    esac
    control
    if [ $labels = self ]; then
        keep "$work/self.train" own_labels
    else
        ibm4
        keep "$work/ibm4.train" head -n "$(lines "$data/train.$src")" "$work/ibm4.links"
    fi
    prepare $labels "$work/$labels.train"
    train "$1-$2" $labels --load-alignments --alignment-lambda "$2" "${options[@]}"
}

dev_scores() { # Score the full-context system's symmetrized links at each λ.
    local lambda
    for lambda in $lambdas; do
        supervised full-context "$lambda"
        keep "$work/full-context-$lambda/dev.links" align "full-context-$lambda" dev
        printf '%s ' "$lambda"
        fairseq-align score "$work/full-context-$lambda/dev.links" "$data/dev.gold"
    done
}

# A row has the system's name, then precision, recall and AER for each of three sets of links, then BLEU.
rates() { # ROW
    local links
    keep "$work/links/$1.symmetrized" fairseq-align symmetrize "$work/links/$1".{forward,reverse}
    for links in forward reverse symmetrized; do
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

row() { # SYSTEM [LAMBDA]
    local direction
    [ "${2:-$paper_lambda}" = $paper_lambda ] && printf '| %s ' "$1" || printf '| %s, λ %s ' "$1" "$2"
    case $1 in
    all-layers) control; network_row "$1" control --read-layer all ;;
    layer-average) control; network_row "$1" control ;;
    ibm4)
        ibm4
        for direction in forward reverse; do
            keep "$work/links/ibm4.$direction" \
                tail -n "$(lines "$data/test.$src")" "$work/ibm4.$direction"
        done
        rates ibm4
        echo "| |"
        ;;
    *) supervised "$1" "$2"; network_row "$1-$2" "$1-$2" ;;
    esac
}

require "$data"/{train,valid,test}.{"$src","$tgt"} "$data/test.gold"
[ "$gold_sets" = test ] || require "$data"/dev.{"$src","$tgt"}
for name in ${ROWS:=$systems}; do
    [[ " $systems " == *" $name "* ]] || { echo "ROWS may name: $systems" >&2 && exit 2; }
done
same_settings "$size" "$vocabulary" "$updates" "$lambdas" ${PLAIN_UPDATES-}
mkdir -p "$work"/{rows,links}
chosen() { # The λ with the lowest dev AER.
    [ -n "$lambdas" ] || { echo $paper_lambda && return; }
    LC_ALL=C sort -s -k3,3g "$work/dev-scores" | awk 'NR == 1 { print $1 }'
}

for name in $ROWS; do
    case $name in
    all-layers | layer-average | ibm4) keep "$work/rows/$name" row "$name" ;;
    *)
        [ -z "$lambdas" ] || keep "$work/dev-scores" dev_scores
        keep "$work/rows/$name-$(chosen)" row "$name" "$(chosen)"
        ;;
    esac
done
for name in $ROWS; do
    [[ " $paper_systems " != *" $name "* ]] ||
        keep "$work/rows/$name-$paper_lambda" row "$name" $paper_lambda
done

# Compare each finished system with the one that it builds on, if that is finished too.
rows=(all-layers layer-average) steps=("layer-average all-layers") networks=()
for lambda in $( (echo $paper_lambda && { [ ! -f "$work/dev-scores" ] || chosen; }) | uniq); do
    below=layer-average
    for name in $paper_systems input-null refined; do
        rows+=("$name-$lambda") steps+=("$name-$lambda $below") below=$name-$lambda
    done
    for name in ibm4-labels input-null refined; do steps+=("$name-$lambda ibm4"); done
done
echo "| System | $src→$tgt P | R | AER | $tgt→$src P | R | AER | Symmetrized P | R | AER | $src→$tgt BLEU |"
echo "|---|---|---|---|---|---|---|---|---|---|---|"
for name in "${rows[@]}" ibm4; do [ ! -f "$work/rows/$name" ] || cat "$work/rows/$name"; done
for step in "${steps[@]}"; do
    links=$work/links/${step% *}.symmetrized other=$work/links/${step#* }.symmetrized
    [ ! -f "$links" ] || [ ! -f "$other" ] || printf '%s against %s: %s\n' $step \
        "$(fairseq-align score "$links" "$data/test.gold" --compare "$other" | grep -a 'p = ' | sed 's/.*: //')"
done >"$work/comparisons"
echo "The significance tests are in $work/comparisons" >&2

for name in control "${rows[@]}"; do [ ! -f "$work/$name/trained" ] || networks+=("$work/$name"); done
if [ "$gold_sets" != test ] && [ ${#networks[@]} -gt 0 ]; then
    python "$(dirname "$0")/aer_by_update.py" "$work/dev-aer.svg" "${networks[@]}"
    echo "Dev AER against updates is in $work/dev-aer.svg" >&2
fi
