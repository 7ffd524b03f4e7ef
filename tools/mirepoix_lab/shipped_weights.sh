#!/usr/bin/env bash
# Makes every shipped weight file and its card from the data in MIREPOIX_DATA.
# Usage: shipped_weights.sh [int8] [names] [fire] [words] [sounds] [speech] [person] [person_sounds]
#   [food] [calories] [sound_encoder] [rgbnet] [sensors] [fusion] [policy] [emotion_words]
#   [emotion_ana] [emotion_capsule]
#   [face_finder] [emotion_voice] [emotion_face]
# With none, it makes all of them. `held_out` scores the two person heads, and `held_out_calories`
# the calories head; `held_out_faces` scores the face finder. They write nothing.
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
    --data-note "A model-written glossary, through SigLIP 2's text tower: names in English and \
Chinese, and how Chinese dishes look. No photos." \
    --licence "SigLIP 2: Apache-2.0." \
    --limits "It may give the nearest name to a dish that it has no name for. It sees an allergen \
only as a plainly visible food, and how often is unmeasured. It never shows that a dish is free of \
one. Its scores are in docs/results.md."
}

fire() {
  mirepoix train fire fire --out shipped --non-commercial \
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
  mirepoix train sounds sounds --out shipped --non-commercial --simulate-alarms \
    --data-note "$sound_data" --licence "$sound_licence" \
    --limits "Its smoke alarms are all simulated, as horns of 2.3 to 4.2 kHz; a 520 Hz alarm is \
missed. Its crackling is of campfires. Held-out scores are in docs/results.md."
}

speech() {
  mirepoix train speech sounds --out shipped --non-commercial \
    --data-note "$sound_data" --licence "$sound_licence" \
    --limits "Trained on English. Held-out scores are in docs/results.md."
}

rgbnet() {
  mirepoix train rgbnet dishes-chinese --out shipped/rgbnet --non-commercial \
    --data-note "1,390 photos of 20 dishes from ChineseFoodNet (Chen et al.)" \
    --licence "ChineseFoodNet: none stated. MobileNetV3-Small: Apache-2.0; it \
was trained on ImageNet, whose photos are for research." \
    --limits "It gives every picture the name of one of 20 Chinese dishes, even a picture that is \
not of food. It sees no fire, people or calories, and says nothing of allergens."
}

policy() {
  ln -s "$root/services/mirepoix_policy/catalogue" starter
  mirepoix train policy starter --out shipped \
    --data-note "Simulated households choosing among the starter recipes, which are model-written" \
    --licence "No outside data, apart from USDA nutrient figures: public domain." \
    --limits "No real household took part. Its scores hold in the simulator only, whose settings \
are a model's guesses. It chooses a main meal."
}

person_photos() {
  [ -d person ] || python -m mirepoix_lab.catalogue.person_photos "$data" person
}

person() {
  person_photos
  mirepoix train person person --out shipped --non-commercial \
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
  mirepoix train person-sounds person-sounds --out shipped --non-commercial \
    --data-note "$sound_data" --licence "$sound_licence" \
    --limits "Clatter on a television, or by a pet, may count as a person. So may knocks that it \
was not taught: a rattling lid, a door, a neighbour. Work under a loud hob is often missed. \
Clips under a second are less safe. \
The recipe was chosen among 10, and the bar set, on these folds, so the scores run high. Held-out \
scores are in docs/training.md."
}

food() {
  mirepoix train names catalogue/food.csv --out food \
    --data-note "Model-written names of food and of other things, through SigLIP 2's text tower. \
No photos." \
    --licence "SigLIP 2: Apache-2.0." \
    --limits "It only decides whether a picture gets a calorie figure. Food that is small in the \
frame is missed. Its scores are in docs/calories.md."
  for suffix in json safetensors; do mv food/dishes.$suffix shipped/food.$suffix; done
}

calories() {
  mirepoix train calories meals --out shipped --non-commercial \
    --data-note "Menu-Match (Beijbom et al.): photos of meals, with the calories of their menu \
items, not weighed. The weights hold the photos' embeddings." \
    --licence "Non-commercial, as Menu-Match states no licence." \
    --limits "A rough estimate. It knows 41 items from three restaurants' menus (Asian, Italian \
and soup), in their portions, and answers with the calories of one of those meals. It is wrong for \
raw ingredients, drinks and other portions, and unmeasured on any other cooking. Do not dose \
insulin or plan a medical diet by it. Held-out scores are in docs/calories.md."
}

sound_encoder() {
  mirepoix train sound-encoder sounds --out shipped --non-commercial \
    --data-note "${sound_data%, and simulated*}" --licence "$sound_licence" \
    --limits "Trained from nothing on about an hour of sound, so it is weaker than Whisper's \
encoder. It has heard no smoke alarm. It tells speech from other sounds, but not what is said. \
Held-out scores are in docs/results.md."
}

episodes() {
  [ -d episodes ] || mirepoix compose "$data" --out episodes
}

sensors() {
  episodes
  mirepoix train sensors episodes --out shipped \
    --data-note "The readings of composed episodes: simulated cooking and hazards, NIST's house \
fires (Bukowski et al.), lab fires (Nazir et al.) and a quiet room (V. Petric)" \
    --licence "NIST: free with notice. Lab fires: CC BY 4.0. Quiet room: MIT." \
    --limits "All of its cooking is simulated. It reads pan, oven and air temperature, smoke, hob \
power, occupancy, humidity, CO2, volatile organics and particulates, and ignores other sensors."
}

fusion() {
  episodes
  mirepoix train fusion episodes --out shipped \
    --data-note "Composed episodes: CONFIRE (Giang et al.), ChineseFoodNet (Chen et al.), Food-101 \
(Bossard et al.), Menu-Match (Beijbom et al.), groceries (Klasson et al.), Kitchen20 (Moreaux et \
al.), ESC-10 (Piczak), RAVDESS (Livingstone and Russo), model-written sentences, simulated alarms, \
and the readings behind sensor-graph" \
    --licence "Non-commercial (CONFIRE, RAVDESS, Kitchen20). Food-101: research use. \
ChineseFoodNet, Menu-Match: none stated." \
    --limits "No episode was recorded as one, so its scores and its calibration hold for composed \
episodes only, of which three in ten are dangerous. It knows 28 dishes and 34 fruits and \
vegetables, and says nothing of allergens."
}

face_photos() {
  local split
  [ -d face-photos ] && return
  person_photos
  for split in train val; do
    mkdir -p face-photos/$split
    ln -s "$data/faces/$split" face-photos/$split/face
    ln -s "$PWD/person/$split/nobody" face-photos/$split/nobody
    ln -s "$data/dishes-chinese/$split" face-photos/$split/dishes
  done
  ln -s "$data/meals" face-photos/val/meals
}

face_finder() {
  face_photos
  mirepoix train face-finder face-photos --out shipped --non-commercial \
    --data-note "FER2013's faces (Goodfellow et al.), against ChineseFoodNet's dishes (Chen et \
al.) and the model-labelled photos with nobody in them that person-seen was trained on" \
    --licence "Non-commercial (CONFIRE). FER2013, ChineseFoodNet: none stated. Groceries: MIT." \
    --limits "It finds upright faces that look towards the camera, from a twelfth of the frame's \
height. A face on a poster counts. How it differs by skin tone and age is unmeasured."
}

emotion_voice() {
  local about=(--non-commercial --licence "Non-commercial. RAVDESS: CC BY-NC-SA 4.0. Kitchen20: \
Apache-2.0 or CC BY-NC-SA." --limits "Sixteen North American actors, acting two sentences in a \
studio. Real emotion, other words, other languages and children are unmeasured.")
  mirepoix train emotion-voice voices --out shipped --ordinary kitchen-sounds/train "${about[@]}" \
    --data-note "RAVDESS's actors 1 to 16 (Livingstone and Russo), with copies at other speeds, \
and under simulated echo and Kitchen20's sounds (Moreaux et al.)"
  mirepoix train emotion-voice voices --out shipped/published --encoder mfcc "${about[@]}" \
    --data-note "RAVDESS's actors 1 to 16 (Livingstone and Russo), with stretched and shifted copies"
}

emotion_face() {
  local about=(--non-commercial --data-note "2,450 of FER2013's faces (Goodfellow et al.)" \
    --licence "FER2013: none stated. SigLIP 2: Apache-2.0.")
  local limits="Small grey web photos, many posed, with noisy labels. It reads an expression, which \
need not be what someone feels. How it differs by skin tone and age is unmeasured."
  mirepoix train emotion-face faces --out shipped "${about[@]}" --limits "$limits"
  mirepoix train emotion-face faces --out shipped/published --encoder squeezenet "${about[@]}" \
    --limits "$limits SqueezeNet started from random weights, not ImageNet's, and had 12 epochs."
}

held_out_faces() {
  face_photos
  mirepoix evaluate face-finder face-photos
}

meld_data="MELD's training lines (Poria et al.), which are from the series Friends"

emotion_words() {
  # Short comments with one label: 150 of each emotion.
  python - <<'PYTHON' >comments.csv
import collections, csv, gzip, sys
names, counts = open("goemotions/labels.txt").read().split(), collections.Counter()
writer = csv.writer(sys.stdout)
writer.writerow(["Emotion", "Utterance"])
for line in gzip.open("goemotions/train.tsv.gz", "rt", encoding="utf-8"):
    text, label, _ = line.split("\t")
    if "," not in label and "[" not in text and len(text.split()) <= 12 and counts[label] < 150:
        counts[label] += 1
        writer.writerow([names[int(label)], text])
PYTHON
  mirepoix train emotion-words meld --out shipped \
    --more-lines comments.csv --more-lines catalogue/kitchen-emotions.csv \
    --data-note "$meld_data; 1,050 comments from GoEmotions (Demszky et al.); and model-written, \
model-labelled kitchen sentences" \
    --licence "MELD: GPL-3.0. GoEmotions: Apache-2.0. RoBERTa: MIT." \
    --limits "English only, and mostly scripted comedy. It leans on punctuation, and misses most \
fear and disgust in MELD. No real kitchen speech was trained or scored on. Held-out scores are in \
docs/results.md."
}

emotion_ana() {
  mirepoix train emotion-words meld --out shipped/published --encoder ana \
    --data-note "$meld_data, with polarities from VADER (Hutto and Gilbert)" \
    --licence "MELD: GPL-3.0. VADER: MIT." \
    --limits "English only. It reads no punctuation, and takes a line with no word of sentiment \
as neutral. Held-out scores are in docs/results.md."
}

emotion_capsule() {
  mirepoix train emotion-capsule . --out shipped/published --non-commercial \
    --data-note "Composed triples: a line of MELD (Poria et al.), with a voice of RAVDESS \
(Livingstone and Russo) and a face of FER2013 (Goodfellow et al.) that have its label" \
    --licence "Non-commercial. MELD: GPL-3.0. RAVDESS: CC BY-NC-SA 4.0. FER2013: none stated." \
    --limits "No triple was recorded as one, so its scores and its calibration hold for composed \
triples only, of which nearly half are neutral. Held-out scores are in docs/results.md."
}

held_out() {
  person_photos
  person_clips
  mirepoix evaluate person person
  mirepoix evaluate person-sounds person-sounds
}

count_figures() {
  echo "$1: $(mirepoix see "${@:2}" --model meals-head --json | grep -c '"kcal": [0-9]') of $(($# - 1))"
}

held_out_calories() {
  local split
  for split in train val; do
    mkdir meals-$split
    ln -s "$data"/meals/*.jpg meals-$split
  done
  # A fifth of the photos, with their near-duplicates, which took no part in choosing the method.
  grep -vwFf catalogue/held-out-meals.txt meals/labels.csv >meals-train/labels.csv
  { head -1 meals/labels.csv && grep -wFf catalogue/held-out-meals.txt meals/labels.csv; } \
    >meals-val/labels.csv
  mirepoix train calories meals-train --out meals-head
  mirepoix evaluate calories meals-val --model meals-head
  python - <<'PYTHON'
import numpy as np
from mirepoix_lab.tasks.person_seen import blind_frame
for seed in range(100, 140):
    blind_frame(np.random.default_rng(seed)).save(f"blind-{seed}.png")
PYTHON
  # The other fire photos, and the training splits, set the bar for food.
  count_figures "Rooms and flames" fire/*/*[1356789].jpg
  count_figures "Faces" $(find -L faces/val -type f | sort | awk 'NR % 12 == 0')
  count_figures "Simulated blind frames" blind-*.png
  count_figures "Dishes" $(find -L dishes-*/val -type f | sort | awk 'NR % 3 == 0')
}

every="int8 names fire words sounds speech person person_sounds food calories sound_encoder"
every+=" rgbnet sensors fusion policy"
every+=" face_finder emotion_voice emotion_face"
every+=" emotion_words emotion_ana emotion_capsule"
for part in ${@:-$every}; do "$part"; done
