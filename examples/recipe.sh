# Functions that the resumable recipes share. Source it as: recipe.sh DEFAULT_WORK DATA SRC TGT [WORK] [-- FLAGS]

usage="usage: $0 DATA SRC TGT [WORK] [-- FLAGS]"
work=$1 data=${2:?$usage} src=${3:?$usage} tgt=${4:?$usage}
flags=("${@:6}")
if [ "${5:---}" != -- ]; then
    [ "${6:---}" = -- ] || { echo "$usage" >&2 && exit 2; }
    work=$5 flags=("${@:7}")
fi
trap 'kill $(jobs -p) 2>/dev/null || true' EXIT

# `keep FILE COMMAND...` saves the command's output as FILE, unless FILE exists. A failed command leaves no FILE.
keep() {
    [ ! -f "$1" ] || return 0
    "${@:2}" >"$1.partial"
    mv "$1.partial" "$1"
}

require() { # FILE...
    local file
    for file in "$@"; do [ -f "$file" ] || { echo "$file is missing" >&2 && exit 1; }; done
}

# Refuse to resume with other text or settings, since the results could not be compared.
same_settings() { # SETTING...
    local began
    began="$src $tgt $* ${flags[*]-} $(for file in "$data"/{train,valid,test,bleu}.{"$src","$tgt",gold}; do
        [ ! -f "$file" ] || cksum <"$file"
    done)"
    mkdir -p "$work"
    keep "$work/settings" echo "$began"
    [ "$(<"$work/settings")" = "$began" ] ||
        { echo "$work was begun with other text or settings. Choose another WORK" >&2 && exit 1; }
}

# Show the last line of each log, and exit with an error.
stopped() { # LOG...
    tail -n 1 "$@" >&2
    exit 1
}
