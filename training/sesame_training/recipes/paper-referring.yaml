# The paper's referring run: about 24 hours on one A100. It has never been run at this size.
base: {lmm: llava-hf/llava-1.5-7b-hf, sam: facebook/sam-vit-huge}
mixture:
  - {kind: referring, datasets: [fprefcoco, fprefcoco+, fprefcocog], weight: 7, true_share: 0.9}
  - {kind: conversations, path: llava_dataset/llava_instruct_150k.json, photos: coco/train2017, weight: 2}
  - {kind: referring, datasets: [R-refcoco, R-refcoco+, R-refcocog], weight: 1, true_share: 0}
steps: 5000  # 10 epochs of 500 steps
batch: 10
accumulation: 5
gradient_checkpointing: true
validation: {split: val, limit: 3000}
