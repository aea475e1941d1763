"""Our matrices are small: BLAS threads only get in each other's way, and in that of ours."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController


@cache
def _controller() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  # it has a BLAS of its own, which must be loaded to be found

    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Also a decorator."""
    with _controller().limit(limits=1):
        yield
