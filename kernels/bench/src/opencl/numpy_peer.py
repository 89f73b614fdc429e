"""NumPy's side of `shapes`. It takes orders on its input, one a line, and answers on its output.

`load M N K TRANSPOSE_B COPIES` is followed by the bytes of A and B, and answered with those of their product. `time SECONDS`
multiplies them for that long, with each copy of B in turn, and is answered with the time of the fastest call.
"""

import itertools
import sys
import time
from collections.abc import Iterator

import numpy as np
import numpy.typing as npt

Matrix = npt.NDArray[np.float32]


def read_matrix(rows: int, columns: int) -> Matrix:
    """A copy, so that the memory is NumPy's own, with the alignment and the pages that it would choose."""
    data = sys.stdin.buffer.read(4 * rows * columns)
    return np.frombuffer(data, np.float32).reshape(rows, columns).copy()


def fastest_call(a: Matrix, copies_of_b: Iterator[Matrix], c: Matrix, seconds: float) -> float:
    fastest, end = float("inf"), time.perf_counter() + seconds
    while (started := time.perf_counter()) < end or fastest == float("inf"):
        np.matmul(a, next(copies_of_b), out=c)
        fastest = min(fastest, time.perf_counter() - started)
    return fastest


def main() -> None:
    a = c = np.zeros((1, 1), np.float32)
    copies_of_b = itertools.cycle([a])
    while words := sys.stdin.buffer.readline().split():
        if words[0] == b"load":
            m, n, k, transpose_b, copies = map(int, words[1:])
            a, b = read_matrix(m, k), read_matrix(n, k).T if transpose_b else read_matrix(k, n)
            copies_of_b = itertools.cycle([b.copy(order="K") for _ in range(copies)])
            c = a @ b
            sys.stdout.buffer.write(c.tobytes())
        else:
            sys.stdout.buffer.write(f"{fastest_call(a, copies_of_b, c, float(words[1]))}\n".encode())
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
