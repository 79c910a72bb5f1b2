#!/usr/bin/env bash
# The ladder on Romanian-English, with the paper's base model.
#
#   examples/paper/ro-en.sh DATA [WORK] [-- FLAGS OF fairseq-train]
#
# DATA holds {train,valid,test}.{ro,en}, tokenised and lowercased, and test.gold with 0-based ro-en links.
# https://github.com/lilt/alignment-scripts prepares the text and the gold links. Hold out
# the validation pairs yourself; `fairseq-align convert` turns the links into test.gold.
set -euo pipefail

data=${1:?usage: $0 DATA [WORK] [-- FLAGS]}
shift
[ "${1:---}" != -- ] || set -- ro-en "$@"
SIZE=${SIZE:-base} exec "$(dirname "$0")/../ladder.sh" "$data" ro en "$@"
