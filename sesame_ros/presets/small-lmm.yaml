# small, with an LMM that has a vote on presence and answers plain questions.
engine: cascade
matcher: small
sam: facebook/sam2.1-hiera-tiny
sam_size: 448
lmm: HuggingFaceTB/SmolVLM-256M-Instruct
blend: [0.99, 0.28, 0.66]  # of the logits: small, LMM, shift; by logistic regression on dev
