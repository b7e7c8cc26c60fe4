"""The plug-in that vLLM loads in each of its processes."""

import os


def register() -> None:
    """vLLM loads every plug-in that is installed, so this one waits to be asked."""
    if os.environ.get("CK_JIT_VLLM") != "1":
        return
    from vllm.v1.attention.backends.registry import register_backend

    from ck_jit._vllm import experts, linear  # noqa: F401, as they register themselves

    register_backend("CK_JIT", "ck_jit._vllm.attention.Backend")
