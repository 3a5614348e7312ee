"""Learning from reward, without networks. Names load on first use; the stub lists them."""

import lazy_loader

# Not lazy: importing it registers the small worlds with Gymnasium.
from untaught.rl import worlds  # noqa: F401

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
