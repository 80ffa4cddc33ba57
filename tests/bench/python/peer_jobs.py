"""The example jobs in the peers' eager array code, with their usual pitfalls avoided.

Masks become indices once, sorts are stable radix sorts, and no atomics crowd on one address.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from peers import Peer

_SIGN = -(2**63)


def _opens_run(peer: Peer, ordered: Any) -> Any:
    return peer.xp.concatenate([peer.full(1, True, "bool"), ordered[1:] != ordered[:-1]])


def pricing_summary(
    peer: Peer,
    shipped: Any,
    flag: Any,
    status: Any,
    quantity: Any,
    cents: Any,
    discount: Any,
    has_discount: Any,
    tax: Any,
    cutoff: int,
) -> tuple[Any, ...]:
    """Sorts and compacts nothing: each key has 256 counters, and late lines a key of their own."""
    keys, lanes = 1 << 16, 256
    key = peer.astype(flag, "int32") * 256 + status
    slot = peer.xp.where(shipped <= cutoff, key, keys) * lanes + (peer.arange(len(key)) & lanes - 1)

    def total(values: Any) -> Any:
        totals = peer.sum_by(slot, peer.astype(values, "int64"), (keys + 1) * lanes)
        return totals.reshape(-1, lanes)[:keys].sum(1)

    discount = discount * has_discount
    charge = cents * ((100 - discount) * (100 + peer.astype(tax, "int16")))
    # The high half counts the lines, and the low half those with a discount.
    both = total(peer.astype(has_discount, "int64") + (1 << 32))
    found = peer.flatnonzero(both)
    lines, discounted = both[found] >> 32, both[found] & 0xFFFFFFFF
    mean = peer.astype(total(discount)[found], "float64") / discounted
    return found >> 8, found & 255, lines, total(quantity)[found], total(charge)[found], mean


def edges_to_csr(peer: Peer, source: Any, target: Any, weight: Any) -> tuple[Any, ...]:
    xp = peer.xp
    ids, row = xp.unique(xp.concatenate([source, target]), return_inverse=True)
    width, start, end = len(ids), row[: len(source)], row[len(source) :]
    keep = peer.flatnonzero(start != end)
    start, end, weight = start[keep], end[keep], weight[keep]
    keys, order = peer.sort_with_order(xp.concatenate([start * width + end, end * width + start]))
    opens = _opens_run(peer, keys)
    cells = keys[opens]
    weight = peer.astype(xp.concatenate([weight, weight])[order], "float64")
    weights = peer.sum_by(opens.cumsum(0) - 1, weight, len(cells))
    return ids, xp.searchsorted(cells, peer.arange(width + 1) * width), cells % width, weights


def _windows(digits: Any, k: int, join: Callable[[Any, int, Any, int], Any]) -> Any:
    """Joins each k digits in a row, in about log k passes. `join` takes two windows and widths."""
    if k == 1:
        return digits
    half = _windows(digits, k // 2, join)
    even = join(half[: -(k // 2)], k // 2, half[k // 2 :], k // 2)
    return join(even[:-1], k - 1, digits[k - 1 :], 1) if k % 2 else even


def kmer_counts(peer: Peer, text: Any, k: int) -> tuple[Any, ...]:
    xp = peer.xp
    codes = np.full(256, 4, "uint8")
    codes[list(b"ACGT")] = range(4)
    bases = peer.from_host(codes)[peer.astype(text, "int32")]
    digits = peer.astype(bases, "int64")
    forward = _windows(digits, k, lambda a, _, b, width: a << 2 * width | b)
    reverse = _windows(digits ^ 3, k, lambda a, width, b, _: a | b << 2 * width)
    seen = _windows(bases, k, lambda a, _, b, __: a | b)
    words, counts = xp.unique(xp.minimum(forward, reverse)[seen < 4], return_counts=True)
    repeated = peer.flatnonzero(counts > 1)
    spectrum = xp.bincount(counts.clip(0, 255), minlength=256)
    return words[repeated], counts[repeated], spectrum


def click_visits(
    peer: Peer, event: Any, user: Any, time: Any, page: Any, gap: int
) -> tuple[Any, ...]:
    events, order = peer.sort_with_order(event)
    fresh = peer.full(len(event), False, "bool")
    fresh[order] = _opens_run(peer, events)
    kept = peer.flatnonzero(fresh)
    order = kept[peer.sort_with_order(time[kept])[1]]
    users, by_user = peer.sort_with_order(user[order] ^ _SIGN)  # In the order of uint64.
    order = order[by_user]
    time = time[order]

    opens = _opens_run(peer, users)
    opens[1:] |= time[1:] - time[:-1] > gap
    first = peer.flatnonzero(opens)
    last = peer.xp.concatenate([first[1:], peer.full(1, len(order), "int64")]) - 1
    label = peer.full(len(event), -1, "int64")
    label[order] = opens.cumsum(0) - 1
    start, pages = time[first], (page[order[first]], page[order[last]])
    return users[first] ^ _SIGN, start, time[last] - start, last - first + 1, *pages, label
