"""Counts the words of k bases in DNA reads, taking a word and its reverse complement as one."""

import numpy as np

import warpmill as wm

SEPARATOR = 4


def kmer_counts(text: wm.Array, k: int) -> tuple[wm.Array, ...]:
    """The words seen more than once, at two bits a base; their counts; and how many words were seen
    0, 1, ..., 255 or more times. Any letter but A, C, G and T separates reads. `k` is at most 32.
    """
    codes = np.full(256, SEPARATOR, "uint8")
    codes[list(b"ACGT")] = range(4)
    bases = wm.take(codes, text)

    # This loop only builds expressions, over k views of the same bases.
    windows = max(len(text) - k + 1, 0)
    forward = reverse = seen = wm.asarray(0, dtype="uint64")
    for i in range(k):
        base = bases[i : i + windows].astype("uint64")
        forward = forward << 2 | base
        reverse |= (base ^ 3) << 2 * i
        seen |= base

    words, counts = wm.unique_counts(wm.minimum(forward, reverse)[seen < SEPARATOR])
    repeated = counts > 1
    return words[repeated], counts[repeated], wm.bincount(wm.minimum(counts, 255), minlength=256)


if __name__ == "__main__":
    with wm.connect():
        reads = wm.asarray(np.frombuffer(b"GATTACANTGTAATCNGATTA", "uint8"))
        words, counts, _ = wm.compute(*kmer_counts(reads, k=5))
    for word, count in zip(words.tolist(), counts, strict=True):
        print("".join("ACGT"[word >> shift & 3] for shift in range(8, -1, -2)), count)
