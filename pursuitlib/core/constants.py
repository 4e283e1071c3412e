"""The stop reasons and numerical constants that the NumPy and compiled engines share."""

from enum import IntEnum


class StopReason(IntEnum):
    """Why a pursuit ended. A `Solution` stores the value, and reports the name in lower case."""

    MAX_ATOMS = 0
    TOL = 1
    EXACT_FIT = 2
    NO_USEFUL_ATOM = 3
    INLIERS_FIT = 4
    # The remaining members never reach a Solution.
    RUNNING = 5
    NEEDS_FALLBACK = 6  # this kernel cannot solve the signal accurately, so another must
    NONFINITE_SIGNAL = 7
    OUT_OF_RANGE = 8  # the result overflows or underflows its dtype


UNLIMITED = 2**60  # the value of max_atoms when the caller gives none
SMALLEST_SUBNORMAL = 5e-324
NOISE_MARGIN = 1.1  # a residual within this factor of the expected noise norm counts as noise

# Matching pursuit
MP_MIN_SCORE_RATIO = 1 / 8  # of the rounding error of |y|; a smaller step is not taken

# Support exchange (CoSaMP and HTP)
MAX_EXCHANGE_ITERATIONS = 100  # for each sparsity level
SPARSITY_GROWTH_DIVISOR = 16  # with no max_atoms, the sparsity K grows by 1 + K // this
COSAMP_SAMPLES_PER_ATOM = 3
CANCELLATION_ENERGY_RATIO = 4  # terms with more than this times the signal's energy cancel

# Iteratively reweighted least squares (IRLS)
MAX_REWEIGHTS = 30
IRLS_RTOL = 1e-4  # convergence: the change of any error, relative to the peak weighted error
IRLS_MIN_PEAK_RATIO = 0.9  # convergence also needs that peak to keep this fraction of its value

# Weight functions
KNS_MIN_KERNEL_DISTANCE = 1e-8  # floor on 1 - g: for p < 2, a zero error has infinite weight
OUTLIER_CUTOFF_STD = 3.5  # in standard deviations of the inliers
OUTLIER_GAIN_RATIO = 1.5  # an outlier's squared error exceeds the best atom's gain by this factor
MIN_INLIER_WEIGHT = 0.05
TRIAL_EXTRA_ATOM_COUNT = 8  # beyond the Tukey fit, for the gain-limited fit to explain its outliers

# Scale estimation by the median absolute deviation (MAD)
MAD_TO_STD = 1.4826  # for a real Gaussian
COMPLEX_MAD_TO_STD = 1.2011  # for a circular complex Gaussian
MAD_TRIM_STD = 4.685  # errors beyond this many standard deviations are excluded from the median
MAD_ITERATION_COUNT = 4

# Model selection by minimum description length (MDL)
MDL_MIN_GAIN_NATS = 3.0  # that a larger model must save: the best of many atoms gains by chance
MDL_EXTRA_ATOM_COUNT = 32  # the search ends this many atoms beyond twice the best count so far
