"""The models that Tenon is held to: their definitions, their ONNX exports and docs/model-list.md.

Only `export` and `networks` import PyTorch, so a model that is in the cache costs no such import.
"""
