#!/usr/bin/env bash
# Train on a made-up English-French corpus, then show translations, their links and the error rate.
set -euo pipefail

here=$(dirname "$0")
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

python "$here/toy_corpus.py" "$work"
fairseq-align train "$work"/train.{en,fr} --out "$work/model" --minutes 1.75

echo
echo "Translations of new sentences, with their links:"
python "$here/show_links.py" "$work/model" <<'END'
the small black cat sees a blue house
my neighbour does not want this red potato
a white horse finds them today
END

echo
echo "Alignment error rate (AER) on 200 new pairs, against the true links. Lower is better:"
fairseq-align align "$work/model" "$work"/test.{en,fr} | fairseq-align score - "$work/test.gold"
