# The paper's cascade of two 7B models: about 30 GB.
engine: chain
lmm: llava-hf/llava-1.5-7b-hf
checkpoint: tsunghanwu/SESAME_minus
