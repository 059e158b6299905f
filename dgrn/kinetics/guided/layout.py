"""Where the kernel keeps things. A *row* is ``LANES`` floats, one for each of the models being fitted together.

Offsets here count floats. The arrays are those of ``records.Space``.
"""

from dgrn.device.lanes import LANES

NODES = 3  # Gauss-Legendre nodes between two time points
MOST = 6  # regulators in a model

# A model's parameters, all logarithms: the decay rate d, the ceiling r0 / d, the basal term e, then 1 / K for each
# regulator that is held fixed in this step and, last, for each lane's own candidate.
DECAY, CEILING, BASAL, WEIGHTS = 0, 1, 2, 3
SIZE = WEIGHTS + MOST + 1

# work: blocks of SIZE rows, then single rows
TRIAL = 0  # the parameters being tried
BEST = SIZE * LANES  # the best so far
LINEAR = 2 * SIZE * LANES  # exp(TRIAL)
CENTRE = 3 * SIZE * LANES  # of each parameter's prior
STEP = 4 * SIZE * LANES  # the gradient, then the Gauss-Newton step
SPARE = 5 * SIZE * LANES
HESSIAN = 6 * SIZE * LANES  # SIZE x SIZE, lower triangle
FACTOR = HESSIAN + SIZE * SIZE * LANES  # its Cholesky factor
ACTIVATES = FACTOR + SIZE * SIZE * LANES  # 1 where the candidate is an activator, else 0
FLOOR = ACTIVATES + LANES  # the level below which errors are absolute, not relative
SLACK = FLOOR + LANES  # the sum of squares that counts as a perfect fit
LEAST = SLACK + LANES  # the sum of squares below which a fit only follows the noise
CONSTANT = LEAST + LANES  # the part of the log-likelihood that depends on the error model alone
COUNT = CONSTANT + LANES  # of residuals
ERROR = COUNT + LANES  # the best parameters' sum of squares
WORK = ERROR + LANES

# levels: a row for each of the MOST fixed regulators holds its level at every node; its last element is 1 for an
# activator, else 0

# points: rows for each time point
CANDIDATE = 0  # NODES rows: the level of each lane's candidate
GAIN = NODES * LANES  # of the Kalman filter
WEIGHT = GAIN + LANES  # of the residual
OBSERVED = WEIGHT + LANES  # log(value + floor)
PREDICTED = OBSERVED + LANES
POINT = PREDICTED + LANES

# columns: for each point of one experiment, the Jacobian's SIZE rows and then these
STIMULUS, RESIDUAL, CARRY, SCALE = SIZE, SIZE + 1, SIZE + 2, SIZE + 3
COLUMN = (SIZE + 4) * LANES

# stimuli: for each experiment, SIZE + 2 rows (the stimulus column's product with each of the above) and then these
STRENGTH = (SIZE + 2) * LANES  # 0 for no stimulus
BEST_STRENGTH = STRENGTH + LANES
IS_ON = BEST_STRENGTH + LANES
EXPERIMENT = IS_ON + LANES

# A chain's state: its parameters, then these, then each experiment's stimulus
ERROR_MODEL, SCORE, MISFIT = SIZE, SIZE + 1, SIZE + 2
MEMBER = SIZE + 3  # the candidate that was fitted, or -1
STRENGTHS = SIZE + 4

# A chain has four states: its model, the model less one regulator, and the best fits of an activator and an inhibitor
CURRENT, REST, LEADS, STATES = 0, 1, 2, 4
