from .transitions import transition_table as transition_table
from .transitions import value_iteration as value_iteration
