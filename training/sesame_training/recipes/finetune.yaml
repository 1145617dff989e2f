# Teach an existing SESAME your own objects. --data is a COCO export, such as annotations.json and images/.
# For the release: --set base.lmm=tsunghanwu/SESAME wording=full gradient_checkpointing=true
base: {lmm: sesame-small}
mixture:
  - {kind: semantic, path: annotations.json, photos: images, true_share: 0.6}
steps: 200
batch: 1
accumulation: 4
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
refit: {learning_rate: 5e-4, choice_epochs: 4}  # for a model with the choice projection
validation: {hold_out: 0.2, limit: 200}
