"""Attention as a PyTorch operator, and in transformers."""
