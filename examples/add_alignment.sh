#!/usr/bin/env bash
# Teach a trained fairseq Transformer to give word alignments.
#
#   examples/add_alignment.sh DATA SRC TGT [WORK] [-- FLAGS OF fairseq-train]
#
# DATA holds the translator as such models are published: model.pt, dict.{SRC,TGT}.txt, and either
# sentencepiece.bpe.model or bpecodes. It also holds train.{SRC,TGT}, tokenised like the translator's
# training text, but not split into subwords. The result is WORK/checkpoints/checkpoint_best.pt.
#
#   FREEZE=1  train only a refiner, so the translations do not change (the default)
#   FREEZE=0  train the whole network further, both to translate and to align
set -euo pipefail
. "$(dirname "$0")/recipe.sh" aligning "$@"

require "$data/model.pt" "$data"/dict.{"$src","$tgt"}.txt "$data"/train.{"$src","$tgt"}
subwords=()
[ ! -f "$data/bpecodes" ] || subwords=(--bpe-codes "$data/bpecodes")
[ ! -f "$data/sentencepiece.bpe.model" ] ||
    subwords=(--sentencepiece-model "$data/sentencepiece.bpe.model")
if [ "${FREEZE:-1}" = 1 ]; then
    settings=(--freeze-translator --lr 3e-3 --best-checkpoint-metric alignment_loss)
else
    settings=(--full-context-alignment --lr 3e-4)
fi

same_settings "${FREEZE:-1}"
[ -d "$work/data-bin" ] || fairseq-align prepare "$data"/train.{"$src","$tgt"} --out "$work/data-bin" \
    --srcdict "$data/dict.$src.txt" --tgtdict "$data/dict.$tgt.txt" ${subwords[@]+"${subwords[@]}"}

fairseq-train "$work/data-bin" --user-dir fairseq_align -s "$src" -t "$tgt" \
    --arch transformer_align_from_pretrained --finetune-from-model "$data/model.pt" \
    --alignment-refiner --alignment-readout input --alignment-null --alignment-lambda 1 \
    --load-alignments --criterion label_smoothed_cross_entropy_with_alignment --label-smoothing 0.1 \
    --optimizer adam --adam-betas '(0.9, 0.98)' --clip-norm 1 --max-tokens 1200 \
    --lr-scheduler fitted --warmup-updates 100 --max-update 2000 --save-interval-updates 500 \
    --save-dir "$work/checkpoints" --keep-interval-updates 1 --no-epoch-checkpoints \
    "${settings[@]}" ${flags[@]+"${flags[@]}"} >>"$work/train.log" 2>&1 || stopped "$work/train.log"
echo "$work/checkpoints/checkpoint_best.pt"
