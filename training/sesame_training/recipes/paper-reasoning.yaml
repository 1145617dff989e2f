# The paper's reasoning run: semantic data, the referring mixture and ReasonSeg at 10:3:1.
# `sesame data semantic` makes the first three datasets. It has never been run at this size.
base: {lmm: llava-hf/llava-1.5-7b-hf, sam: facebook/sam-vit-huge}
mixture:
  - {kind: referring, datasets: [ade20k, cocostuff, paco_lvis], weight: 10, true_share: 0.9}
  - {kind: referring, datasets: [fprefcoco, fprefcoco+, fprefcocog], weight: 2.1, true_share: 0.9}
  - {kind: conversations, path: llava_dataset/llava_instruct_150k.json, photos: coco/train2017, weight: 0.6}
  - {kind: referring, datasets: [R-refcoco, R-refcoco+, R-refcocog], weight: 0.3, true_share: 0}
  - {kind: referring, datasets: [ReasonSeg], weight: 1, true_share: 0.9}
steps: 5000
batch: 10
accumulation: 5
gradient_checkpointing: true
validation: {split: val, limit: 3000}
