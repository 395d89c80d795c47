"""lanesolve for JAX: the package's own functions, under `jit`, `vmap` and `grad`.

Importing this module registers the handlers that XLA calls. Under `jit` or `vmap` nothing can be
raised, so a system that fails gives NaN.
"""

from . import *  # noqa: F403
from . import __all__ as __all__
from . import _jax  # noqa: F401
