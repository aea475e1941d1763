"""Every prior of the joint model. docs/method.md has the equations that they belong to."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Label:
    """One stellar parameter. Every field is in the parameter's own unit."""

    length: float  # over which the surfaces bend
    bandwidth: float  # of the prior about each calibrator
    unstated_error: float  # of a calibrator whose catalog gives none
    missing_spread: float  # of a calibrator that lacks this label, about its source's median
    zero_point: float  # the error of the catalogs' scale, which all stars of a cluster share


LABELS = {
    "teff": Label(1500.0, 120.0, 120.0, 250.0, 35.0),
    "feh": Label(3.0, 0.2, 0.18, 0.25, 0.07),
    "logg": Label(30.0, 0.1, 0.25, 0.5, 0.08),
}
# Literature Teff of M giants is rough: its error grows by this much for each kelvin below this.
ROUGH_BELOW, ROUGH_SLOPE = 3900.0, 0.35
# A survey's stated errors mostly describe its zero point. Each source's are scaled by a
# log-normal factor with this median and log sd; unstated errors by one with a median of 1.
STATED_ERROR_SCALE, ERROR_SCALE_SD = 0.3, 0.3

FADING = (0.0, 0.7, 1.4)  # e-folds of each shared surface for a dex of [Fe/H]
SHARED_SD = 3.0  # of a feature's loading on a shared surface, in units of the feature's rms
OWN_SD = 0.03  # of its own small surface, likewise
OWN_TERMS = 6
SOURCE_OFFSET_SD = 0.1  # in units of all features' rms
SCATTER_MEDIAN, SCATTER_LOG_SD = 0.7, 0.3  # in units of its scatter about a plain regression
DISTURBED_WIDTH = 2.0  # of the disturbed class, over the others'
NU = 4.0  # degrees of freedom of the Student-t scatter

# This share of the prior is this many times wider, so that thin regions stay possible.
WIDE_SHARE, WIDE_FACTOR = 0.1, 2.5
MODEL_WEIGHT = 0.25  # of a model spectrum in the prior, against a real star
OTHER_SOURCE_SHARE = 0.25  # how often a star looks like another source's than its neighbours'
GIANT_SHARE = 0.5  # the prior probability that a star is a cool giant


@dataclass(frozen=True)
class Priors:
    """What differs between EWs and the features of a whole spectrum."""

    disturbed_share: float  # of stars in the class with wider scatter
    cluster_share: float  # the covariance that a cluster's stars share, over their own floor
    growth_power: float  # the scatter's variance grows as line strength to this power
    lkj: float  # the LKJ shape of the scatter's correlations; more means less correlated
    cluster_power: float  # in the prior, a star of a cluster of n counts as n to minus this
    points: int  # that stand for the prior


FOR_EWS = Priors(0.5, 0.3, 1.0, 16.0, 0.0, 1024)
FOR_SPECTRA = Priors(0.0, 1.0, 2.0, 16.0, 0.5, 4096)
