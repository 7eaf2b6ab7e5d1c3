"""The players, and the means to train, solve and grade.

`__init__.pyi` lists the public names. Each is imported on first use, because most of the package
needs no torch, which takes seconds to import.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
