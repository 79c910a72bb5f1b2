#!/usr/bin/env bash
# The ablation on the WMT18 German-English news data, with the paper's big model.
#
#   examples/paper/wmt18.sh DATA [WORK] [-- FLAGS OF fairseq-train]
#
# DATA holds {train,valid,test}.{de,en}, tokenised and cased. The test text is that of RWTH Aachen's
# gold links, and test.gold has those links, 0-based and in de-en order. bleu.{de,en} is the news test
# set for BLEU. BLEU is computed on tokenised text, so it compares the systems with each other, and
# not with published figures.
set -euo pipefail

data=${1:?usage: $0 DATA [WORK] [-- FLAGS]}
shift
[ "${1:---}" != -- ] || set -- wmt18 "$@"
SIZE=${SIZE:-big} exec "$(dirname "$0")/../ablation.sh" "$data" de en "$@"
