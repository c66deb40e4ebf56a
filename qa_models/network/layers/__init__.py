"""The network's layers.

Shapes: B questions, N passage tokens, M question tokens, T tokens of either, W distinct words, H the hidden size.
Attribute names that hold parameters are keys of stored state dicts, and must not change.
"""
