"""Plain Python functions become machine code, together with the plain helpers that they call."""

from silvics.compiler.versions import supported_numba

with supported_numba():
    from silvics.compiler import references, vectors
    from silvics.compiler.kernels import compile_callback, kernel
    from silvics.compiler.numba_internals import clock

__all__ = ["clock", "compile_callback", "kernel", "references", "vectors"]
