# The stage after small-reasoning, with --set base.lmm=THAT_OUTPUT. There the box loss drowns the
# names of what serves a need, so here they lead.
base: {lmm: sesame-small, projection: choice}
mixture:
  - {kind: requests, path: reasoning/requests.jsonl, weight: 2, true_share: 0.5}
  - {kind: referring, datasets: [fprefcoco], weight: 2, true_share: 0.5}
  - {kind: needs, path: reasoning/needs.json, weight: 7}
steps: 80
batch: 1
accumulation: 3
questions_per_photo: 8
wording: brief
max_reply_tokens: 48
embeddings: new_token
losses: {text: 2, decision: 1, box: 0.3}
learning_rate: 6e-4
projection_rate: 0.3
warmup_steps: 6
precision: auto
cache_features: true
half_size_output: true
checkpoint_every: 20
refit:
  sources:
    - {kind: referring, datasets: [fprefcoco]}
    - {kind: box_expressions, path: refcocog-train-boxes.jsonl, photos: refer_seg/images/mscoco/images/train2014}
    - {kind: requests, path: reasoning/requests.jsonl}
  photos_per_source: 20
  epochs: 0
  choice_epochs: 2
  learning_rate: 5e-4
validation: {split: dev}
seed: 1
