"""A fitted model as text, rules, JSON, DOT, a drawing or ONNX."""


class Exportable:
    """The `export_*` methods of both classifiers."""
