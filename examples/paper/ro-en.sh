#!/usr/bin/env bash
# The ablation on Romanian-English, with the paper's base model.
#
#   examples/paper/ro-en.sh DATA [WORK] [-- FLAGS OF fairseq-train]
#
# DATA is the ro-en folder that fetch.py makes: Europarl, and the 2003 shared task's text and links.
set -euo pipefail

data=${1:?usage: $0 DATA [WORK] [-- FLAGS]}
shift
[ "${1:---}" != -- ] || set -- ro-en "$@"
SIZE=${SIZE:-base} exec "$(dirname "$0")/../ablation.sh" "$data" ro en "$@"
