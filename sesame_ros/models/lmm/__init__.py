"""Large multimodal models behind one interface, and decoding from them."""
