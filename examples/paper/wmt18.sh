#!/usr/bin/env bash
# The ladder on the WMT18 German-English news data, with the paper's big model.
#
#   examples/paper/wmt18.sh DATA [WORK] [-- FLAGS OF fairseq-train]
#
# DATA holds {train,valid,test}.{de,en}, tokenised and cased, where test is the text of RWTH Aachen's
# gold links and test.gold has them as 0-based de-en links. bleu.{de,en} is the news
# test set that BLEU is scored on. That BLEU is on tokenised text, so it serves to compare the rows, and
# not to compare with published figures.
set -euo pipefail

data=${1:?usage: $0 DATA [WORK] [-- FLAGS]}
shift
[ "${1:---}" != -- ] || set -- wmt18 "$@"
SIZE=${SIZE:-big} exec "$(dirname "$0")/../ladder.sh" "$data" de en "$@"
