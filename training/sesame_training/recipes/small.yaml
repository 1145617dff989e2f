# The matcher and the namer inside the model `small`. Paths are relative to --data.
trains: matcher
datasets: [fprefcoco, fprefcocog]
box_expressions: refcocog-train-boxes.jsonl
box_lists: train-photo-boxes.json
everyday_things: everyday-things.jsonl  # beside this file; model-labelled
detection_sets: detection-sets.yml  # likewise
box_list_photos: 540
unrelated_per_photo: 1
calibration_split: dev
judges: 4
epochs: 7
learning_rate: 4e-3
