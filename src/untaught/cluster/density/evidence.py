"""The one test behind every split: does a place hold fewer rows than its surroundings promise?"""

import math

from untaught.kernels.jit import kernel


@kernel
def shortfall(observed: float, expected: float, basis: float) -> float:
    """A z-score for finding just `observed` rows where `expected` were due, an expectation
    itself counted from `basis` rows. It is the root of the Poisson deviance; 0 if none lack."""
    if observed >= expected:
        return 0.0
    both, ratio = observed + basis, expected / basis
    deviance = basis * math.log(basis) - both * math.log(both / (1 + ratio))
    if observed > 0:
        deviance += observed * math.log(observed / ratio)
    return math.sqrt(2 * max(deviance, 0.0))
