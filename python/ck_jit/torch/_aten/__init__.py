"""PyTorch's own operators on ck_jit's kernels."""
