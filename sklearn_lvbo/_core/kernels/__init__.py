"""Every covariance function: those of the reducers, and those of the surrogates."""
