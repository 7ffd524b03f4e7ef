#!/usr/bin/env bash
# Makes every shipped weight file and its card from the data in MIREPOIX_DATA.
# Usage: shipped_weights.sh [int8] [names] [fire] [words] [sounds] [speech] [person] [person_sounds]
# With none, it makes all of them. `held_out` scores the two person heads, and writes nothing.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
data=$(cd "${MIREPOIX_DATA:-$root/../shared/data}" && pwd)

# Work among links, so that the cards' commands hold no path of this machine.
cd "$(mktemp -d)"
trap 'rm -r "$PWD"' EXIT
ln -s "$data"/* "$root/tools/mirepoix_lab/catalogue" .
ln -s "$root/shared/mirepoix/shipped" shipped

mkdir -p sounds/{speech,none-of-these}
ln -s "$data"/kitchen-sounds/train/* "$data/other-sounds/fire-crackling" sounds
ln -s "$data"/other-sounds/{baby-cry,dog-bark,rain} sounds/none-of-these
# Each actor says both sentences in a few moods. Orders 25 to 49 are kept for evaluation.
for clip in "$data"/voices/train/*/03-01-0{1-01-01,3-02-02,5-02-01,6-01-02}-01-*.ogg; do
  [ -e "$clip" ] || continue
  name=$(basename "$clip" .ogg)
  ln -s "$clip" "sounds/speech/actor-${name##*-}__$name.ogg"
done
ln -s "$data"/spoken-orders/{00..24}.ogg sounds/speech
sound_data="Kitchen20's training split (Moreaux et al.), ESC-10 (Piczak), RAVDESS (Livingstone and \
Russo), Picovoice's spoken orders, and simulated alarms and tones"
sound_licence="Non-commercial. Kitchen20: Apache-2.0 or CC BY-NC-SA. RAVDESS: CC BY-NC-SA 4.0. \
ESC-10: CC BY 3.0. Picovoice: Apache-2.0."

int8() {
  python -m mirepoix_lab.calibrate meals food-states/train ingredients/train fire
}

names() {
  mirepoix train names catalogue/names.csv --out shipped \
    --data-note "Model-written names, through SigLIP 2's text tower. No photos." \
    --licence "SigLIP 2: Apache-2.0." \
    --limits "It picks the nearest name, also for a dish that it has no name for. It says nothing \
of allergens. Its scores are in docs/results.md."
}

fire() {
  mirepoix train fire fire --out shipped \
    --ordinary cooking-clips --ordinary food-states/train --ordinary dishes-western/train \
    --data-note "CONFIRE (Giang et al.), with photos and clips of cooking as more scenes without \
fire, and model-written descriptions of kitchen scenes" \
    --licence "Non-commercial (CONFIRE). Food-101: research use. Clips, food states: none stated." \
    --limits "Stock photos, some composited, with few kitchens, one gas hob and no steam. It does \
not see smoke without flame. The recipe was chosen among about 35 on these same photos, so the \
scores run high."
}

words() {
  python - <<'PYTHON' >everyday.txt
import gzip, json
for text, _ in json.load(gzip.open("intents/clinc150.json.gz"))["train"][::20]:
    print(text)
PYTHON
  mirepoix train fire-words catalogue/fire-sentences.toml --out shipped \
    --ordinary everyday.txt \
    --data-note "Model-written and model-labelled sentences, and CLINC150 (Larson et al.)" \
    --licence "CLINC150: CC BY 3.0." \
    --limits "English only. No real person's report of a fire was trained or scored on."
}

sounds() {
  mirepoix train sounds sounds --out shipped --simulate-alarms \
    --data-note "$sound_data" --licence "$sound_licence" \
    --limits "Its smoke alarms are all simulated, as horns of 2.3 to 4.2 kHz; a 520 Hz alarm is \
missed. Its crackling is of campfires. Held-out scores are in docs/results.md."
}

speech() {
  mirepoix train speech sounds --out shipped \
    --data-note "$sound_data" --licence "$sound_licence" \
    --limits "Trained on English. Held-out scores are in docs/results.md."
}

person_photos() {
  [ -d person ] || python -m mirepoix_lab.catalogue.person_photos "$data" person
}

person() {
  person_photos
  mirepoix train person person --out shipped \
    --data-note "Model-labelled photos from CONFIRE (Giang et al.), Klasson et al.'s groceries, and \
uncredited cooking photos and clips; model-written descriptions; simulated blind frames" \
    --licence "Non-commercial (CONFIRE). Groceries: MIT. Clips, food states: none stated." \
    --limits "Most of its people are one cook's hands, filmed from the head in one kitchen. Only 15 \
photos show more of a person, and none is from a fixed kitchen camera. A person on a television or \
a poster may count as present, and so may one who is asleep. Pets and night vision are only \
described to it, and are unmeasured. The recipe was chosen among 26, and the bar set, on these \
folds, so the scores run high. Held-out scores are in docs/training.md."
}

person_clips() {
  [ -d person-sounds ] && return
  local split kind clip name
  for split in train val; do
    mkdir -p person-sounds/$split/{person,nobody/speech}
    # Left out: a fridge both hums and is opened, and a pet eats too.
    ln -s "$data"/kitchen-sounds/$split/{book,chopping,clean-dishes,cupboard,cutlery} \
      "$data"/kitchen-sounds/$split/{drawer,peel,plates,sweep} person-sounds/$split/person
    ln -s "$data"/kitchen-sounds/$split/{blender,boiling-water,dishwasher,frying-pan,juicer} \
      "$data"/kitchen-sounds/$split/{microwave,stove-burner,stove-fan,water-flowing} \
      person-sounds/$split/nobody
  done
  for kind in baby-cry dog-bark fire-crackling rain; do
    mkdir person-sounds/{train,val}/nobody/$kind
    ln -s "$data"/other-sounds/$kind/[1-4]-* person-sounds/train/nobody/$kind
    ln -s "$data"/other-sounds/$kind/5-* person-sounds/val/nobody/$kind
  done
  ln -s "$data/other-sounds/smoke-alarm" person-sounds/val/nobody
  cp -P sounds/speech/* person-sounds/train/nobody/speech
  ln -s "$data"/spoken-orders/{25..49}.ogg person-sounds/val/nobody/speech
  for clip in "$data"/voices/val/*/*.ogg; do
    name=$(basename "$clip" .ogg)
    ln -s "$clip" "person-sounds/val/nobody/speech/actor-${name##*-}__$name.ogg"
  done
}

person_sounds() {
  person_clips
  mirepoix train person-sounds person-sounds --out shipped \
    --data-note "$sound_data" --licence "$sound_licence" \
    --limits "Clatter on a television, or by a pet, may count as a person. So may knocks that it \
was not taught: a rattling lid, a door, a neighbour. Work under a loud hob is often missed. \
Clips under a second are less safe. \
The recipe was chosen among 10, and the bar set, on these folds, so the scores run high. Held-out \
scores are in docs/training.md."
}

held_out() {
  person_photos
  person_clips
  mirepoix evaluate person person
  mirepoix evaluate person-sounds person-sounds
}

for part in ${@:-int8 names fire words sounds speech person person_sounds}; do "$part"; done
