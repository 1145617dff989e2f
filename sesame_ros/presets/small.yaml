# Detectors propose, a trained namer and matcher judge, and SAM 2 draws. Runs on a CPU.
engine: cascade
matcher: small
sam: facebook/sam2.1-hiera-tiny
sam_size: 448
