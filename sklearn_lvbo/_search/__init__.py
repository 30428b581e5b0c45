"""The search. Each role has a folder, whose ``__init__.py`` holds its protocol.

Imports go one way: ``space``, ``objectives``, ``features``, ``models``, ``acquisition``,
``samplers``, then ``parts.py``, which picks one of each, and ``study``.

==============  ============================================================================
sample, ``X``   What the objective is given, in the user's units. Flat, and text is a code.
latent, ``Z``   A sample's place in the reducer's space; ``Z_var`` is its variance.
scaled space    Samples after the reducer's leading scalers, where units have no effect.
``S``           Standardised samples: in the scaled space, centred, of total variance one.
``U``           Points in a search space's own coordinates: latents, samples or row numbers.
features, ``F`` Points as the rows of numbers that a surrogate's kernel compares.
examples        The training samples that an optimizer keeps, a bounded number of them.
real sample     One that is not just a decoded latent: refined, a catalogue's, or the user's.
schema          How samples look to the user: their shape, names and labels.
rules           What each column may hold. Constraints are the user's functions of a sample.
relation        A linear equation that all examples meet.
outcome         A value, named outputs or a failure. A trial is a point and, in time, an outcome.
value, ``Y``    A modelled output, times a sign that makes lower better.
cost            An objective as it is minimised: minus a maximised one, or a target's miss.
feasible        Allowed by rules and constraints. An eligible trial also meets the limits.
front           The eligible trials that no other beats on every cost.
penalty         A value such as 1e9 that stands for a failure.
warp            The monotone map from values to the scale that the surrogate models.
incumbent       The feasible trial that the surrogate thinks best, or its estimated value.
fantasy         The surrogate's own mean, taken as observed where a trial has no sound value.
pool            The points among which the acquisition picks. ``candidates`` are a catalogue.
refinement      Local steps among the samples themselves, after an opening in the latent space.
round           A few trials that are shown together. The chosen one becomes the favourite.
ideal point     The sample that a person wants. A choice model says how they compare options.
lease           The right to evaluate a pending trial.
==============  ============================================================================
"""
