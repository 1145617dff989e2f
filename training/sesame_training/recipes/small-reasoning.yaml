# Teach a finished SESAME with the choice projection to reason, and rehearse what it knew.
# `sesame data reasoning` makes the folder reasoning/ under --data.
base: {lmm: sesame-small, projection: choice}
mixture:
  - {kind: requests, path: reasoning/requests.jsonl, weight: 4.2, true_share: 0.5}
  - {kind: referring, datasets: [fprefcoco], weight: 3, true_share: 0.55}
  - {kind: needs, path: reasoning/needs.json, weight: 2.4}
  - {kind: own_answers, datasets: [fprefcoco], limit: 15, weight: 0.3}
steps: 280
batch: 1
accumulation: 3
questions_per_photo: 8
wording: brief
max_reply_tokens: 48
embeddings: new_token
losses: {text: 1, decision: 2, box: 1}
learning_rate: 3e-4
projection_rate: 2
warmup_steps: 15
precision: auto
cache_features: true
half_size_output: true
checkpoint_every: 20
refit:
  sources:
    - {kind: referring, datasets: [fprefcoco]}
    - {kind: box_expressions, path: refcocog-train-boxes.jsonl, photos: refer_seg/images/mscoco/images/train2014}
    - {kind: requests, path: reasoning/requests.jsonl}
  photos_per_source: 35
  epochs: 0
  choice_epochs: 4
  learning_rate: 1e-3
validation: {split: dev}
