"""SAM 2, which draws an object's mask from its memories of earlier frames."""
