# Detectors propose, a trained matcher judges, and SAM draws. Runs on a CPU.
engine: cascade
matcher: small
sam: facebook/sam-vit-base
sam_size: 512
