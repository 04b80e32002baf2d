"""The rays that the agents of both games cast."""

import numpy as np

RAYS = 30
_ANGLES = np.arange(RAYS) * (2 * np.pi / RAYS)
# Rightward and forward, anticlockwise from ahead. Rounding makes NumPy's builds agree.
FAN = np.stack([-np.sin(_ANGLES), np.cos(_ANGLES)], axis=1).round(9).astype(np.float32)
