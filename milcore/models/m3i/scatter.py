"""A bag's matches reduced to one p x p matrix, in which its C2B distance is linear."""

import numpy as np
from scipy.sparse import csc_array

from milcore.bags import Bags
from milcore.models.m3i.symmetric import pack
from milcore.progress import Progress, silent

_BLOCK_VALUES = 1_000_000


def scatter_matrices(
    super_bag: np.ndarray,
    weights: np.ndarray,
    bags: Bags,
    position: np.ndarray,
    progress: Progress = silent,
) -> np.ndarray:
    """Per bag, packed S = sum_j w_j (s_j - x)(s_j - x)', so that eq. 5 is <M, S>.

    `position` is (N, m): the instance x of each bag that each s_j is matched to. Expanding the
    square gives a term common to all bags and one outer product per instance, not per match:

        S = sum_j w_j s_j s_j' + sym sum_x x (c_x x - 2 t_x)'

    where c_x and t_x sum w_j and w_j s_j over the matches of x.
    """
    (m, p), dtype = super_bag.shape, super_bag.dtype
    weighted = np.column_stack([super_bag, np.ones(m, dtype)]) * weights.astype(dtype)[:, None]
    packed = np.empty((len(bags), p * (p + 1) // 2), dtype)
    bags_per_block = max(1, _BLOCK_VALUES // max(m, p * p))
    done = 0
    for group, rows in bags.blocks(bags_per_block * int(bags.sizes.min())):
        progress(done / len(bags), "Summing matches")
        done += len(group)
        matched = position[group].T + np.arange(0, rows.size, rows.shape[1], dtype=np.int32)
        columns = np.arange(0, matched.size + 1, len(group), dtype=np.int32)
        ones = np.ones(matched.size, dtype)
        matches = csc_array((ones, matched.ravel(), columns), shape=(rows.size, m))
        sums = (matches @ weighted).reshape(*rows.shape, p + 1)
        x = bags.instances[rows]
        u = sums[..., p:] * x / 2 - sums[..., :p]
        # [x u]' [u x] is x'u + u'x, which is the symmetric part above.
        packed[group] = pack(np.concatenate([x, u], 1).mT @ np.concatenate([u, x], 1))
    packed += pack(weighted[:, :p].T @ super_bag)
    return packed
