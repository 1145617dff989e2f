# Give a finished SESAME with the box projection the choice projection. Its LMM stays as it is.
# For sesame-small it follows the recipe of that name, with --set base.lmm=THAT_OUTPUT.
base:
  lmm: sesame-small
  sam: facebook/sam2.1-hiera-tiny
  sam_size: 448
  projection: choice
mixture: []
steps: 0
wording: brief
max_reply_tokens: 48
embeddings: new_token
precision: auto
cache_features: true
half_size_output: true
refit:
  sources:
    - {kind: referring, datasets: [fprefcoco]}
    - {kind: box_expressions, path: refcocog-train-boxes.jsonl, photos: refer_seg/images/mscoco/images/train2014}
    - {kind: class_boxes, datasets: [fprefcoco], path: train-photo-boxes.json}
  photos_per_source: 45  # a CPU reads a photo in about seven seconds
  epochs: 0
validation: {split: dev}
