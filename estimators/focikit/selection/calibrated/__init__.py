"""Variable selection with false discovery control under latent confounding."""

from focikit.selection.calibrated.selector import CalibratedSelector

__all__ = ["CalibratedSelector"]
