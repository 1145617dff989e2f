"""The commit of each hub model that the shipped weights were fitted to, or were scored with."""

REVISIONS = {
    "facebook/detr-resnet-50": "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "facebook/sam-vit-base": "70c1a07f894ebb5b307fd9eaaee97b9dfc16068f",
    "facebook/sam2.1-hiera-tiny": "de431c4043854a71d8101e17995dfe596bf101a5",
    "google/owlvit-base-patch32": "cbc355fb364588351c5d51c7f74465e8e7ec6f72",
    "google/siglip-base-patch16-224": "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    "huggingfacetb/smollm2-360m-instruct": "a10cc1512eabd3dde888204e902eca88bddb4951",
    "huggingfacetb/smolvlm-256m-instruct": "d039ab0d4b9311b617e8ffec1d06c8464364aeb3",
    "sentence-transformers/all-minilm-l6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
}


def revision_of(hub_id: str) -> str:
    return REVISIONS.get(hub_id.lower(), "main")  # the hub ignores letter case
