"""How the outputs of the student and of the teacher are read."""

from reference import Network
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
