#!/usr/bin/env bash
# The ladder on German-English, with the paper's base model.
#
#   examples/paper/de-en.sh DATA [WORK] [-- FLAGS OF fairseq-train]
#
# DATA holds {train,valid,test}.{de,en}, tokenised and lowercased, and test.gold with 0-based de-en links.
# The training text is Europarl, and the gold links are RWTH Aachen's.
# https://github.com/lilt/alignment-scripts prepares both. Hold out the validation pairs yourself;
# `fairseq-align convert` turns the links into test.gold.
set -euo pipefail

data=${1:?usage: $0 DATA [WORK] [-- FLAGS]}
shift
[ "${1:---}" != -- ] || set -- de-en "$@"
SIZE=${SIZE:-base} exec "$(dirname "$0")/../ladder.sh" "$data" de en "$@"
