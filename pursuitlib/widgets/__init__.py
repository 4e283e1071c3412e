"""Interactive notebook components: explorers, audio players and exercise checks."""

from .exercises import check
from .explorer import Choice, Explorer, Slider
from .explorer_output import explore
from .players import listen

__all__ = ["Choice", "Explorer", "Slider", "check", "explore", "listen"]
