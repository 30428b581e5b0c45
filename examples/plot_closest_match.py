"""
The closest match for a garment
===============================

Learn a two-dimensional space of garments, and find a match for a new one in 30 evaluations.
The pictures follow Figures 10, 11, 13 and 15 of Siddique (2018).
"""

import matplotlib.pyplot as plt

from sklearn_lvbo import BayesianGPLVM, LatentBayesOptimizer, plotting
from sklearn_lvbo.datasets import load_fashion_sample

fashion = load_fashion_sample()
images, labels = fashion.data[:2000].reshape(-1, 28, 28), fashion.target[:2000]
optimizer = LatentBayesOptimizer(BayesianGPLVM(max_iter=80), random_state=0).fit(images)

# %%
# The classes separate though the model never saw a label. Away from the data, the decoder
# knows that it is guessing.
plotting.plot_latent_space(optimizer, labels, target_names=fashion.target_names)
plotting.plot_decoded_grid(optimizer)

# %%
# The search is told only how far each sample that it tries is from the target.
target = fashion.test_data[0].reshape(28, 28)
result = optimizer.search(target)
plotting.plot_match_evolution(result, target)
print(result)

# %%
# Where it went, what it believes, and where it would go next.
figure, axes = plt.subplots(1, 3, figsize=(14, 4.4), layout="constrained")
plotting.plot_search_path(result, ax=axes[0])
plotting.plot_surrogate(result, ax=axes[1])
plotting.plot_acquisition(result, ax=axes[2])

# %%
# With a catalogue, the answer is a real product.
found = optimizer.search(target, candidates=fashion.data)
plotting.plot_samples([target, found.best_sample], ["Target", f"Row {found.best_index}"])
plt.show()
