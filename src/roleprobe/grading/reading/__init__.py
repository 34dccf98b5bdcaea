"""The rules by which a reply's final answer is found."""
