"""How the outputs of the student and of the teacher are read."""

from dataclasses import replace

from reference import OUTPUTS, Network
from scenes import DENSITY_UNIT, PIXEL_SIZE

DEFAULTS = Network(
    pixel_size=PIXEL_SIZE,
    # Away from home a model is less sure of roofs, so these two are under a half.
    threshold=0.4,
    roof_threshold=0.4,
    core_threshold=0.5,  # any lower, and the cores of touching buildings merge
    density_scale=DENSITY_UNIT,
    density_gate=0.2,
    features=[],
    layers=[],
)

# The student leans towards settlement in each pixel instead. A threshold under a half would also
# widen every edge, and so map more land on large cells than on small ones.
NEAR_SHIFT = 7  # in codes


def lean(network: Network) -> Network:
    """Raises `near` by NEAR_SHIFT, and the settings that read it likewise."""
    last = network.layers[-1]
    bias, near = last.bias.copy(), slice(0, 4 * len(OUTPUTS), len(OUTPUTS))
    bias[near] += (NEAR_SHIFT << 32) // last.multipliers[near]
    layers = [*network.layers[:-1], replace(last, bias=bias)]
    return replace(network, layers=layers, threshold=0.5, density_gate=0.28)
