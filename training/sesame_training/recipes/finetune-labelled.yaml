# Teach an existing SESAME what `sesame data label` wrote to refer_seg/labelled under --data.
base: {lmm: sesame-small}
mixture:
  - {kind: referring, datasets: [labelled], true_share: 0.55}
steps: 200
batch: 1
accumulation: 2
questions_per_photo: 5
wording: brief  # keep the wording that the model was trained with
max_reply_tokens: 48
embeddings: new_token
losses: {decision: 1}
learning_rate: 2e-4
decoder_rate: 0.1
warmup_steps: 20
precision: auto
cache_features: true
checkpoint_every: 50
refit: {learning_rate: 5e-4, choice_epochs: 4}
validation: {hold_out: 0.2, limit: 200}
