# SESAME on SmolVLM-256M, for about a thousand photos and a CPU. Paths are relative to --data.
base:
  lmm: HuggingFaceTB/SmolVLM-256M-Instruct
  sam: facebook/sam-vit-base
  sam_size: 512
  projection: box  # a learned prompt token needs far more masks
mixture:
  - {kind: referring, datasets: [fprefcoco], weight: 12, true_share: 0.55}
  - {kind: referring, datasets: [fprefcocog], weight: 0.5, true_share: 0.5}
  - {kind: unrelated, datasets: [fprefcoco], path: train-photo-boxes.json, weight: 1}
  - {kind: own_answers, datasets: [fprefcoco], limit: 60, weight: 0.7}
steps: 600
batch: 1
accumulation: 3
questions_per_photo: 5
masks_per_photo: 1
mask_share: 0.08
wording: brief
max_reply_tokens: 48
lora: {rank: 8, alpha: 16, dropout: 0, targets: [q_proj, k_proj, v_proj, o_proj, up_proj, down_proj]}
embeddings: new_token
losses: {text: 1, decision: 2, bce: 2, dice: 0.5, box: 1}
learning_rate: 5e-4
projection_rate: 4
decoder_rate: 0.04
warmup_steps: 20
precision: auto
cache_features: true
half_size_output: true
checkpoint_every: 50
refit:
  sources:
    - {kind: referring, datasets: [fprefcoco, fprefcocog]}
    - {kind: class_boxes, datasets: [fprefcoco], path: train-photo-boxes.json}
validation: {split: dev, every: 600}
