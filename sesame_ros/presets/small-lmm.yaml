# small, with an LMM that has a vote on presence and answers plain questions.
engine: cascade
matcher: small
sam: facebook/sam2.1-hiera-tiny
sam_size: 448
lmm: HuggingFaceTB/SmolVLM-256M-Instruct
blend: [0.8, 0.34, 0.45]  # of the logits: matcher, LMM, shift; by logistic regression on dev
