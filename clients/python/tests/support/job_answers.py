"""The example jobs in plain Python, a row at a time. Each gives a list for each result."""

import itertools
from collections import Counter, defaultdict


def transpose(rows, width):
    return [[row[i] for row in rows] for i in range(width)]


def pricing_summary(shipped, flag, status, quantity, cents, discount, has_discount, tax, cutoff):
    groups = defaultdict(list)
    for i, day in enumerate(shipped):
        if day <= cutoff:
            groups[flag[i], status[i]].append(i)
    rows = []
    for key, lines in sorted(groups.items()):
        off = {i: discount[i] for i in lines if has_discount[i]}
        charge = sum(cents[i] * (100 - off.get(i, 0)) * (100 + tax[i]) for i in lines)
        mean = sum(off.values()) / len(off) if off else float("nan")
        rows.append((*key, len(lines), sum(quantity[i] for i in lines), charge, mean))
    return transpose(rows, 6)


def edges_to_csr(source, target, weight):
    ids = sorted({*source, *target})
    index = {node: i for i, node in enumerate(ids)}
    rows = [defaultdict(float) for _ in ids]
    for a, b, w in zip(source, target, weight, strict=True):
        if a != b:
            rows[index[a]][index[b]] += w
            rows[index[b]][index[a]] += w
    cells = [cell for row in rows for cell in sorted(row.items())]
    return [ids, list(itertools.accumulate(map(len, rows), initial=0)), *transpose(cells, 2)]


def kmer_counts(text, k):
    digits, complement = str.maketrans("ACGT", "0123"), str.maketrans("ACGT", "3210")
    counts = Counter()
    for read in bytes(text).decode().split("N"):
        for word in (read[i : i + k] for i in range(len(read) - k + 1)):
            counts[int(min(word.translate(digits), word[::-1].translate(complement)), 4)] += 1
    spectrum = Counter(min(count, 255) for count in counts.values())
    repeated = sorted(item for item in counts.items() if item[1] > 1)
    return [*transpose(repeated, 2), [spectrum[count] for count in range(256)]]


def click_visits(event, user, time, page, gap):
    firsts = {}
    for i, number in enumerate(event):
        firsts.setdefault(number, i)
    visits, label = [], [-1] * len(event)
    for i in sorted(firsts.values(), key=lambda i: (user[i], time[i])):
        if not visits or user[i] != user[visits[-1][-1]] or time[i] - time[visits[-1][-1]] > gap:
            visits.append([])
        visits[-1].append(i)
        label[i] = len(visits) - 1
    ends = [(visit[0], visit[-1], len(visit)) for visit in visits]
    rows = [(user[a], time[a], time[z] - time[a], n, page[a], page[z]) for a, z, n in ends]
    return [*transpose(rows, 6), label]
