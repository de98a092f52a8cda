"""A model for tests that must not change when the built-in one does."""

import json

import numpy as np


def write_model(path, classes=2, seed=0):
    """A small model of random numbers: four words of each texture, and twelve features."""
    random = np.random.default_rng(seed)
    features = [
        f"{name}{word}_{side}x{side}"
        for name in ("texton", "dsift")
        for word in range(3)
        for side in (1, 3)
    ]
    layer = {"weights": random.normal(0, 5, (classes, 12)).tolist(), "biases": [0] * classes}
    model = {
        "hamlet_model": 1,
        "pixel_size": 0.5,
        "classes": [f"class <{number}>" for number in range(classes)],
        "textons": {"codebook": random.normal(0, 0.01, (4, 48)).tolist()},
        "dsift": {"codebook": random.uniform(0, 0.2, (4, 128)).tolist()},
        "features": features,
        "classifier": {
            "type": "svm",
            "centres": [0.25] * 12,
            "scales": [1] * 12,
            "layers": [layer],
        },
    }
    path.write_text(json.dumps(model))
    return path
