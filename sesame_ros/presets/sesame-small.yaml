# SESAME on SmolVLM-256M and SAM ViT-B, trained by the recipe of the same name.
engine: sesame
checkpoint: sesame-small
