"""The hook through which a notebook renders the types of every package.

This is the only import against the order of the packages. It runs when a notebook displays a value, never before.
"""


def render_mimebundle(value: object, include: object = None, exclude: object = None) -> dict[str, str]:
    """Implement IPython's `_repr_mimebundle_`. IPython itself applies `include` and `exclude`, and adds the `repr`."""
    from spanscope.presentation.inline_markup import render_inline

    return {"text/html": str(render_inline(value))}


class RichDisplay:
    """A base class for the types that `inline_markup` renders."""

    _repr_mimebundle_ = render_mimebundle
