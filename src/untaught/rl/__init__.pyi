from .transitions import transition_table as transition_table
from .transitions import value_iteration as value_iteration
from .worlds import BoatRace as BoatRace
from .worlds import Corridor as Corridor
from .worlds import GridWorld as GridWorld
