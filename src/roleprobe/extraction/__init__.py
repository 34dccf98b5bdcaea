"""Forward passes and their cache. The only stage that imports torch."""

import os

# Large tensors are mapped afresh in every block, and huge pages make that cheap. torch reads this
# once, at its first allocation.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
