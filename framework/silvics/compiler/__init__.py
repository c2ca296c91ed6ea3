"""Plain Python functions become machine code, together with the plain helpers that they call."""

from silvics.compiler.kernels import compile_callback, kernel

__all__ = ["compile_callback", "kernel"]
