"""What the trials say: surrogates, the warp, the chance of success and the acquisition."""
