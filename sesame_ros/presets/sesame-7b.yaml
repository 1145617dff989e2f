# The authors' release: 16.2 GB, and its CLIP tower.
engine: sesame
checkpoint: tsunghanwu/SESAME
