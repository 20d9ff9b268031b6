"""A long-tailed folder of generated embeddings."""

import numpy as np
import torch


def long_tail(images=1200, classes=40):
    """Return embeddings and labels. Classes come in close families, and each has two forms."""
    random = np.random.default_rng(0)
    shares = 1 / np.arange(1, classes + 1) ** 1.2
    labels = random.choice(classes, images, p=shares / shares.sum())
    centres = random.normal(size=(8, 48))[np.arange(classes) % 8] + 0.45 * random.normal(size=(classes, 48))
    forms = 0.6 * random.normal(size=(classes, 48))[labels] * random.choice([-1, 1], (images, 1))
    latent = centres[labels] + forms + 0.9 * random.normal(size=(images, 48))
    embeddings = latent @ random.normal(size=(48, 3456)) / 7 + 0.5 * random.normal(size=(images, 3456))
    return torch.from_numpy(embeddings).half(), torch.from_numpy(labels)
