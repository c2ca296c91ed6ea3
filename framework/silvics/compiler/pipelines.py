"""numba's compiler with less to do, for helpers and for large kernels. None of it is documented."""

from typing import Any

from llvmlite import binding, ir
from numba.core import cgutils, codegen, compiler

_ENVIRONMENT = "_ZN08NumbaEnv"


class _InlinedLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """A helper's code, which is optimised and turned into machine code only inside its callers.

    numba would do both for each helper, again at each level of nesting. That is slow, and a loop
    that has been vectorised for any length can no longer be unrolled for its caller's constant one.
    """

    _final_module: Any

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        names = [each.name for each in self._final_module.global_variables]
        if any(name.startswith(codegen.RuntimeLinker.PREFIX) for name in names):
            super()._optimize_final_module()  # helpers that call one another need addresses
        else:
            self._finalized = True
            self._get_module_for_linking()
            self._finalized, self._final_module = False, _environments(names)
        super()._finalize_final_module()


def _environments(names: list[str]) -> Any:
    """A module of only the variables by which compiled code reaches Python, as `print` does."""
    module = ir.Module()
    for name in names:
        if name.startswith(_ENVIRONMENT):
            variable = ir.GlobalVariable(module, cgutils.voidptr_t, name)
            variable.linkage, variable.initializer = "common", cgutils.voidptr_t(None)
    return binding.parse_assembly(str(module))


class _RolledLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Loops are vectorised and not unrolled: far less code, and no slower if they are short."""

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager(
            loop_vectorize=False, slp_vectorize=False, opt=self._codegen._opt_level, cost="cheap"
        )
        passes.run(self._final_module, builder)
        tuning = binding.create_pipeline_tuning_options(speed_level=3)
        tuning.loop_vectorization = True
        tuning.loop_unrolling = tuning.loop_interleaving = False
        builder = binding.create_pass_builder(self._codegen._tm, tuning)
        builder.getModulePassManager().run(self._final_module, builder)


class HelperCompiler(compiler.Compiler):  # type: ignore[misc]
    """For a function that is only ever inlined."""

    library: type = _InlinedLibrary

    def define_pipelines(self) -> Any:
        name = self.state.func_id.func_qualname
        self.state.library = self.library(self.state.targetctx.codegen(), name)
        self.state.library.enable_object_caching()
        return super().define_pipelines()


class LargeCompiler(HelperCompiler):
    """For a large kernel."""

    library = _RolledLibrary
