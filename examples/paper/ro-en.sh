#!/usr/bin/env bash
# The ladder on Romanian-English, with the paper's base model.
#
#   examples/paper/ro-en.sh DATA [WORK] [-- FLAGS OF fairseq-train]
#
# DATA holds {train,valid,test}.{ro,en}, tokenised and lowercased, and test.gold with 0-based ro-en links.
# The text and the gold links are from the 2003 shared task of Rada Mihalcea and Ted Pedersen, with
# Europarl added for training. https://github.com/lilt/alignment-scripts fetches and prepares them; hold
# out the validation pairs yourself, and run its 1-based links through `fairseq-align convert --base 1`.
set -euo pipefail

data=${1:?usage: $0 DATA [WORK] [-- FLAGS]}
shift
[ "${1:---}" != -- ] || set -- ro-en "$@"
SIZE=${SIZE:-base} exec "$(dirname "$0")/../ladder.sh" "$data" ro en "$@"
