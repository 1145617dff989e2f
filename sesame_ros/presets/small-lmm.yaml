# small, with an LMM that has a vote on presence and answers plain questions.
engine: cascade
matcher: small
lmm: HuggingFaceTB/SmolVLM-256M-Instruct
blend: [1, 0, 0]  # of the logits: matcher, LMM, shift
