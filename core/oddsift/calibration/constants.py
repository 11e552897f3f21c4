"""Every constant that affects a p value or a flag. `tests/benchmarks/cutoff.py` is the simulation cited here."""

import numpy as np

# --- From p to flags ---

FALSE_DISCOVERY_RATE = 0.05  # by convention; in clean data it is also the probability of any flag at all
# Against a reference each item is tested alone. This is the 0.27% of a 3 SD control limit, rounded.
PER_ITEM_ALPHA = 0.003
MAX_ERROR_RATE = 0.5  # beyond it, most flags could be false
RATE_FACTOR_PER_SENSITIVITY = 10**0.5  # so that sensitivities from -2 to 2 span 0.5% to 50%
SECOND_TIER_RATE_FACTOR = 4  # times the rate: at 20%, four in five such items are still real
# In standard deviations. A sample in which such an outlier would not be flagged is too small to test.
GROSS_OUTLIER_Z = 30

# --- The null distribution of one column of numbers ---

# Box-Cox powers of the candidate scales. The last is the logarithm again, from an origin that is fitted to the data.
POWERS = np.array([1.0, 0.5, 0.25, 0.0, 0.0])
# Half the prior mass is on the linear scale. The fitted origin is an extra parameter, and is penalised.
VALUE_SCALE_PRIOR = np.array([0.5, 0.14, 0.14, 0.2, 0.02])
# A score is a distance or a sum of squares, and is skewed to the right by construction.
# It gets no fitted origin, which would take faults that shade into the normal items for a long tail.
SCORE_SCALE_PRIOR = np.array([0.1, 0.2, 0.2, 0.5, 1e-300])
# An item's distance from the centre of the data cannot fall below the noise, so its origin is unknown.
RADIUS_SCALE_PRIOR = np.array([0.05, 0.1, 0.1, 0.35, 0.4])
# Radii are tested too if the distance to neighbours is under this fraction of the radius. Simulated: above it, they
# prevent no false flags.
MAX_NEIGHBOUR_RADIUS_RATIO = 0.8
# A fitted origin counts only where it gains this much log-likelihood, which chance gives once in 20 times.
FITTED_ORIGIN_MARGIN = 2.0
# The origin is fitted to the 10% and 90% quantiles, which need a value or two beyond each.
MIN_FITTED_ORIGIN_VALUE_COUNT = 15
# A column with at most this fraction of negative values is a non-negative quantity; those are errors or codes.
MAX_NEGATIVE_FRACTION = 0.02
# A proportion whose median is above this fraction of its ceiling is skewed away from the ceiling, not from zero.
NEAR_CEILING_FRACTION = 0.75
# Near the fitted origin the logarithm goes on as a straight line, since that origin is uncertain.
FITTED_ORIGIN_KNEE = 0.25

# Degrees of freedom of the candidate tails: normal (in effect), heavy, very heavy, and that of a mixture of variances,
# which only hundreds of values can show.
TAIL_DFS = np.array([1e4, 6.0, 3.0, 1.3])
# Simulated: the lowest prior on heavy tails that keeps false alarms on t(5) data under a quarter of the runs.
TAIL_PRIOR = np.array([0.85, 0.12, 0.029, 0.001])
# The prior probability that all columns of a table have the same tails, which pools their evidence.
SHARED_TAILS_PRIOR = 0.95

# Up to this fraction of the values may be outliers. A larger group is a second class, such as the other sex.
MAX_OUTLIER_FRACTION = 0.25
# Values beyond this robust z-score start as outlier candidates. It is low enough to include all that could be flagged.
CANDIDATE_Z_THRESHOLD = 2.5
# Candidates stay censored if they pass this false discovery rate. It is fixed, so p does not depend on the user's rate.
CENSORING_FDR = 0.1

# Values recorded in steps of 1 that straddle a rounding boundary have a standard deviation of up to a half.
MIN_SCALE_PER_RESOLUTION = 0.5
# A value that this fraction of the items repeat exactly (zero, a limit, a default) says nothing of the others' scale.
DOMINANT_TIE_FRACTION = 0.25
# Unless the steps on both sides of it hold this fraction of its count, as around the mode of small counts.
MIN_MODE_NEIGHBOUR_RATIO = 0.2
# The untied values are then a separate population if they are at least this fraction. Fewer are tested against the tie.
MIN_UNTIED_FRACTION = 0.05
# Above a tie at the lowest value, as in sparse data, this many are a population whatever their share.
MIN_SPARSE_POPULATION_SIZE = 20
# At its ceiling a measurement shows no variance. The scale is then this fraction of the ceiling.
CEILING_RELATIVE_SCALE = 0.01
NATURAL_CEILINGS = (1.0, 100.0)

# Of the censored values, the number that a candidate expects is fitted, plus this many Poisson standard deviations.
EXCEEDANCE_Z_THRESHOLD = 3.0
# The prior of a group of k outliers falls as k to this power: the least whole power with a finite sum.
OUTLIER_COUNT_DECAY = 2
# A column is too skewed for a test that assumes normal data if that scale keeps less than this posterior weight.
MIN_LINEAR_SCALE_POSTERIOR = 0.02

# --- Relations between columns ---

# A column is tested against the others if they explain this fraction of it. With less, its residual is much the same as
# its value, and a second test would only use up error rate.
MIN_EXPLAINED_VARIANCE_RATIO = 0.3
RELATION_ALPHA = 0.01  # the significance level that the relation must also reach
# Rows with a residual beyond this robust z-score are left out of the regressions.
RELATION_Z_THRESHOLD = 4.0
# A column computed from others fits them except for a slight nonlinearity. Residuals under this fraction of its
# marginal scale are negligible.
MIN_RESIDUAL_SCALE_RATIO = 0.02
# Where a few columns must be picked from many, the probability of picking any pair that is unrelated.
PAIR_SELECTION_ALPHA = 0.1


# --- Replicates and doses ---

# A value beyond this z-score among its replicates is left out of their mean, and is winsorised in their scale.
REPLICATE_CANDIDATE_Z_THRESHOLD = 3.0
# Beyond this z-score it is left out of their scale too, as is the most extreme value, which is under test.
REPLICATE_OUTLIER_Z_THRESHOLD = 4.5
# Degrees of freedom per value. Below it most groups are pairs, whose two residuals are one outlier candidate.
PAIRED_DF_FRACTION_THRESHOLD = 0.6
MIN_GROUP_SIZE_FOR_SCALE = 6  # replicates, whose median deviation then starts the search for outlier candidates
MIN_BATCH_SIZE_FOR_SCALE = 15  # items. A noisier site or instrument is then not flagged item by item.
# The quantile, among groups, that sets the minimum scale of a distance; the largest may be a chance extreme.
GROUP_SCALE_QUANTILE = 0.9
# Variance functions, from here to VARIANCE_FUNCTION_PRIOR. The scale may be constant, as for counts, proportional to
# the mean above a noise floor (a fraction of the highest mean), proportional, steeper still, as for late qPCR cycles,
# or highest in the middle, as for percentages. A group that reads 0% or 100% is taken to be this far from that limit.
MIN_PROPORTION = 0.01
NOISE_FLOORS = (0.1, 0.02)
LAST_CYCLE_RANGE = (28, 45)
# Poisson's noise doubles every two cycles, which near 35 is this power
LATE_CYCLES_FLOOR = 0.15
LATE_CYCLES_POWER = 12
# Where the standard deviation is proportional to the mean, the log scale gets this log-likelihood bonus. With a small
# variance the choice makes no difference; with a large one, only logarithms show a value that is a hundred times too
# low.
LOG_SCALE_LIKELIHOOD_BONUS = 3.0
# Choosing the transform and the variance function costs a degree of freedom each.
TREND_DF = 2.0
MIN_RETAINED_DF_FRACTION = 0.82  # a tiny design keeps this fraction of its degrees of freedom
VARIANCE_FUNCTION_PRIOR = np.array([0.27, 0.15, 0.07, 0.07, 0.31, 0.05, 0.08])
# The prior degrees of freedom of the pooled scale for one group: from equal variances to independent ones.
GROUP_SCALE_DFS = np.array([1e4, 12.0, 4.0, 1.5])
GROUP_SCALE_PRIOR = np.array([0.8, 0.12, 0.06, 0.02])

# --- Findings about several items ---

# The probability that one check reports something in clean data. Five such checks together then keep to about 5%.
FINDING_ALPHA = 0.01
# Minimum effect sizes for a finding, however significant, in standard deviations of one item.
MIN_STEP = 1.0
MIN_DRIFT = 1.5  # from end to end
MIN_BATCH_EFFECT = 1.5
MIN_PLATE_EFFECT = 0.8
MIN_ENRICHMENT = 2.0  # times its expected fraction of the outlier candidates
ASSUMED_ORDER_FACTOR = 1.5  # multiplies the minimum effect sizes where the run order is assumed from the file order
