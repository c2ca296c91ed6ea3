"""Decision trees and their ensembles, in which every method is a plugin.

The public names are listed in `__init__.pyi`. Each is imported when it is first used, so that
importing Silvics, or a plugin, is quick.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = "0.3.0.dev0"
