# The tagger behind the parser. Paths are relative to --data.
trains: commands
huric: commands/train.jsonl
datasets: [fprefcoco, fprefcocog]
box_expressions: refcocog-train-boxes.jsonl
grammar: commands-grammar.txt  # beside this file; model-written
encoder: sentence-transformers/all-MiniLM-L6-v2
layers: 4
sentences: 180000
learning_rate: 4e-4
