"""
Airfoil design
==============

Learn a latent space from the 2,174 airfoils that AeroSandbox ships, and design one by NeuralFoil.
It must be thick enough, and fly well at two angles without too strong a pitching moment. Two of
the shapes are far from all the rest, and the fit warns of them.

This needs the ``airfoil`` extra, and ``airfoil_problem.py`` beside it:

.. literalinclude:: ../../examples/airfoil_problem.py
"""

import matplotlib.pyplot as plt
from airfoil_problem import analyse, load_airfoils, outline, thick_enough

from sklearn_lvbo import BayesianGPLVM, LatentBayesOptimizer, plotting

optimizer = LatentBayesOptimizer(BayesianGPLVM(5), n_iter=55, refine=True, random_state=0)
optimizer.fit(load_airfoils())

# %%
# The best mean lift over drag at 4 and 8 degrees. Thickness is cheap to check, so it is a
# constraint. The moment comes from the analysis, so it is a limit.
limits = {"moment": (-0.08, None)}
result = optimizer.optimize(
    analyse, objectives={"mean": "max"}, limits=limits, constraints=thick_enough
)
print(result)
plotting.plot_match_evolution(result, kind=outline)

# %%
# What the one angle costs the other, under the same limit.
result = optimizer.optimize(
    analyse, objectives={"cruise": "max", "climb": "max"}, limits=limits, constraints=thick_enough
)
plotting.plot_pareto_front(result, n_samples=4, kind=outline)

# %%
# What the limit itself costs: the moment as a second objective.
result = optimizer.optimize(
    analyse, objectives={"mean": "max", "moment": "max"}, constraints=thick_enough
)
plotting.plot_pareto_front(result, n_samples=4, kind=outline)
plt.show()
