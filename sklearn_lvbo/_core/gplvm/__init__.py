"""The GP latent variable models: state, objectives, training, encoder and decoder."""
