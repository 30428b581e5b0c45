"""What can be proposed: the latent space, a catalogue, and the constraints on both."""
