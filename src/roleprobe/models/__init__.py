"""A model's identity, files and loading."""

import os

# Large tensors are mapped afresh in every block, and huge pages make that cheap. torch reads this
# once, at its first allocation.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
# oneDNN and torch's wrapper of it each keep a kernel for 1,024 shapes, and every pack is a new one.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "32")
os.environ.setdefault("LRU_CACHE_CAPACITY", "32")
