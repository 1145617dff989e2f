# SESAME on SmolVLM-256M, which chooses among a detector's boxes for SAM 2 to draw.
engine: sesame
checkpoint: sesame-small
