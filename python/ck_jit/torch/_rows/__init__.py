"""Norms and softmax as PyTorch's operators."""
