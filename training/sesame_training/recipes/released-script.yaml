# The referring mixture of the authors' training script, which differs from the paper's.
# 96 photos a step: on several GPUs, divide accumulation by their number.
# It has never been run at this size.
base: {lmm: llava-hf/llava-1.5-7b-hf, sam: facebook/sam-vit-huge}
mixture:
  - {kind: referring, datasets: [refclef, refcoco, refcoco+, refcocog], weight: 12}
  - {kind: referring, datasets: [fprefcoco, fprefcoco+, fprefcocog], weight: 2, true_share: 0.5}
  - {kind: conversations, path: llava_dataset/llava_instruct_150k.json, photos: coco/train2017, weight: 2}
  - {kind: referring, datasets: [R-refcoco, R-refcoco+, R-refcocog], weight: 1, true_share: 0.5}
steps: 10000
batch: 12
accumulation: 8
gradient_checkpointing: true
validation: {split: val, limit: 3000}
