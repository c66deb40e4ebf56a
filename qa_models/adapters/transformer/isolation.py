"""Isolates forward passes. Some models, such as BigBird and Funnel, assign to their own modules in `forward`."""

from torch import nn


def copy_module_tree(module: nn.Module) -> nn.Module:
    """Return a copy of `module` with the same tensors, and independent attributes, submodules and hooks."""
    module_copy = object.__new__(type(module))
    attributes = vars(module_copy)
    for name, value in vars(module).items():  # `copy.deepcopy` would cost a large part of a forward pass.
        attributes[name] = value.copy() if isinstance(value, dict | list | set) else value
    module_copy._modules.update(
        {name: copy_module_tree(child) for name, child in module._modules.items() if child is not None}
    )
    return module_copy
