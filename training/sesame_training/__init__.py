"""Training for sesame_ros: SESAME by LoRA, the cascade's matcher, and new datasets."""
