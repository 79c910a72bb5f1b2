#!/usr/bin/env bash
# The ablation on English-French, with the paper's base model.
#
#   examples/paper/en-fr.sh DATA [WORK] [-- FLAGS OF fairseq-train]
#
# DATA is the en-fr folder that fetch.py makes: the Hansards, and the 2003 shared task's links.
set -euo pipefail

data=${1:?usage: $0 DATA [WORK] [-- FLAGS]}
shift
[ "${1:---}" != -- ] || set -- en-fr "$@"
SIZE=${SIZE:-base} exec "$(dirname "$0")/../ablation.sh" "$data" en fr "$@"
