"""
Airfoil design
==============

Learn a latent space from the 2,174 airfoils that AeroSandbox ships, and maximise lift over drag
by NeuralFoil under a thickness constraint. An analysis of low confidence counts as a failure.
Two of the shapes are far from all the rest, and the fit warns of them.

This needs the ``airfoil`` extra, and ``airfoil_problem.py`` beside it:

.. literalinclude:: ../../examples/airfoil_problem.py
"""

import matplotlib.pyplot as plt
import numpy as np
from airfoil_problem import load_airfoils, minus_lift_over_drag, outline, thick_enough

from sklearn_lvbo import BayesianGPLVM, LatentBayesOptimizer, plotting

airfoils = load_airfoils()
optimizer = LatentBayesOptimizer(BayesianGPLVM(5), n_iter=75, refine=True, random_state=0)
optimizer.fit(airfoils)
result = optimizer.minimize(minus_lift_over_drag, constraints=thick_enough)
print(result)
plotting.plot_match_evolution(result, kind=outline)

# %%
# The same budget, spent on existing airfoils that meet the constraint.
feasible = [airfoil for airfoil in airfoils if min(thick_enough(airfoil)) >= 0]
drawn = np.random.default_rng(0).permutation(feasible)[: result.nfev]
values = np.array([minus_lift_over_drag(airfoil) for airfoil in drawn])

figure, (top, bottom) = plt.subplots(
    2, figsize=(7, 6), height_ratios=[1, 1.4], layout="constrained"
)
top.plot(*outline(result.best_sample).T, label=f"Search: L/D = {-result.fun:.0f}")
top.plot(*outline(drawn[np.nanargmin(values)]).T, label=f"Random: L/D = {-np.nanmin(values):.0f}")
top.set(aspect="equal", xlabel="Share of the chord", ylim=(-0.08, 0.3))
top.legend(ncols=2, loc="upper center")
plotting.plot_convergence({"Search": result, "Random": {"func_vals": values}}, ax=bottom)
bottom.set_ylabel("Minus lift over drag")
plt.show()
