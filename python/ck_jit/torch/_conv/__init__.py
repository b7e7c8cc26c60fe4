"""Convolution as PyTorch operators."""
