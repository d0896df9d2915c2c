"""The models in PyTorch. Each takes its inputs by position, and gives a tuple of outputs."""
