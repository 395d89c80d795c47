"""lanesolve for PyTorch: the package's own functions, as operators with gradients.

Importing this module registers the operators, which `torch.compile` needs before it traces a call.
"""

from . import *  # noqa: F403
from . import __all__ as __all__
from . import _torch  # noqa: F401
