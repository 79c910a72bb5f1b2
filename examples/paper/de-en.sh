#!/usr/bin/env bash
# The ablation on German-English, with the paper's base model.
#
#   examples/paper/de-en.sh DATA [WORK] [-- FLAGS OF fairseq-train]
#
# DATA is the de-en folder that fetch.py makes: Europarl, and RWTH Aachen's gold links.
set -euo pipefail

data=${1:?usage: $0 DATA [WORK] [-- FLAGS]}
shift
[ "${1:---}" != -- ] || set -- de-en "$@"
SIZE=${SIZE:-base} exec "$(dirname "$0")/../ablation.sh" "$data" de en "$@"
