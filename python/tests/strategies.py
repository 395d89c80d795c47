"""What the property tests draw from."""

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes

from drawing import ARRANGEMENTS, DTYPES

rngs = st.integers(0, 2**32).map(np.random.default_rng)
dtypes = st.sampled_from(DTYPES)
arrangements = st.sampled_from(ARRANGEMENTS)
orders = st.sampled_from([3, 0, 1, 2, 4, 7, 9, 17])


def batches(count=1):
    """Shapes that broadcast, empty ones too."""
    shapes = mutually_broadcastable_shapes(num_shapes=count, max_dims=3, min_side=0, max_side=5)
    return shapes.map(lambda it: it.input_shapes)
