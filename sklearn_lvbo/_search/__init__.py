"""The search. Imports go one way: ``space``, then ``models``, ``propose`` and ``study``.

==============  ============================================================================
sample, ``X``   What the objective is given, in the user's units. Flat within this package.
latent, ``Z``   A sample's place in the reducer's space; ``Z_var`` is its variance.
scaled space    Samples after the reducer's leading scalers, where units have no effect.
examples        The training samples that an optimizer keeps, a bounded number of them.
``S``           Standardised samples: in the scaled space, centred, of total variance one.
real sample     One that is not just a decoded latent: refined, a catalogue's, or the user's.
point           A sample with its latent and its origin.
value, ``y``    What the objective returned. Lower is better.
output          One of several named results. Goals say which are objectives or limited.
cost            An objective as it is minimised: minus a maximised one, or a target's miss.
outcome         A value, outputs or a failure. A trial is a point and, in time, an outcome.
feasible        Allowed by the cheap rules. An eligible trial also has values in the limits.
front           The eligible trials that no other beats on every cost.
history         All the trials as arrays, judged by today's constraints and catalogue.
penalty         A value such as 1e9 that stands for a failure.
wild value      One far above what its neighbours predict. The surrogate does without it.
described       A point as the row of numbers that the surrogate's kernel compares.
warp            The monotone map from values to the scale that the surrogate models.
surrogate       A regression of warped values on described points, with a deviation.
incumbent       The feasible trial that the surrogate thinks best, or its estimated value.
fantasy         The surrogate's own mean, taken as observed where a trial has no sound value.
acquisition     What one more evaluation at a point is worth.
candidates      The points among which the acquisition picks.
refinement      Local steps among the samples themselves, after an opening in the latent space.
trust region    Where a local step may go: a ball in the directions of the nearest examples.
rules           What each feature may hold: ``clip``, its kind, and the user's ``columns``.
form            How samples look to the user. Within the package, text is a number: its code.
strategy        One way to choose the next point.
round           A few trials that are shown together, as options. A choice among them ends it.
favourite       The option that was chosen last.
wish            A sample that the person may want.
judge           A way in which they may choose: a likeness between samples, and a sharpness.
ledger          A study's trials, over a storage in memory or in a file.
==============  ============================================================================
"""
