"""From a list of edges between sparse ids to a symmetric matrix in compressed sparse rows."""

import warpmill as wm


def edges_to_csr(source: wm.Array, target: wm.Array, weight: wm.Array) -> tuple[wm.Array, ...]:
    """The ids, each row's offset, the columns and the weights.

    Loops are dropped, and parallel edges summed.
    """
    # Each edge appears twice: forwards in the first half, and backwards in the second.
    ids, row = wm.unique_inverse(wm.concat([source, target]))
    column = wm.concat([row[source.size :], row[: source.size]])
    weight = wm.concat([weight, weight])

    # One key for both coordinates makes the group-by a single sort.
    width, keep = ids.size, row != column
    total = wm.Aggregate("sum", weight[keep], dtype="float64")
    (cells,), (weights,) = wm.group_by((row * width + column)[keep], [total])
    offsets = wm.searchsorted(cells, wm.arange(width + 1) * width)
    return ids, offsets, cells % width, weights


if __name__ == "__main__":
    with wm.connect():
        matrix = edges_to_csr(
            source=wm.asarray([700, 15, 700, 42]),
            target=wm.asarray([15, 700, 42, 42]),
            weight=wm.asarray([1.0, 0.5, 2.0, 9.0]),
        )
        ids, offsets, columns, weights = wm.compute(*matrix)
    for node, start, end in zip(ids, offsets[:-1], offsets[1:], strict=True):
        print(node, "->", ids[columns[start:end]], weights[start:end])
