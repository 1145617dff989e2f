# The tagger behind `understand`. Paths are relative to --data.
trains: commands
huric: commands/train.jsonl
datasets: [fprefcoco, fprefcocog]
box_expressions: refcocog-train-boxes.jsonl
grammar: commands-grammar.txt  # beside this file; model-written
word_vectors: sentence-transformers/all-MiniLM-L6-v2
sentences: 240000
hidden: 96
learning_rate: 4e-3
