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
    "teff": Label(2000.0, 65.0, 120.0, 250.0, 8.0),
    "feh": Label(3.0, 0.14, 0.18, 0.25, 0.02),
    "logg": Label(40.0, 0.05, 0.25, 0.5, 0.02),
}
MODEL_LABEL_ERROR = 0.3  # of a model spectrum's labels, over `unstated_error`
# Literature Teff of M giants is rough: its error grows by this much for each kelvin below this.
ROUGH_BELOW, ROUGH_SLOPE = 3900.0, 0.35
# A survey's stated errors mostly describe its zero point. Each source's are scaled by a
# log-normal factor with this median and log sd; unstated errors by one with a median of 1.
STATED_ERROR_SCALE, ERROR_SCALE_SD = 0.2, 0.3

FADING = (0.0, 0.7, 1.4)  # e-folds of each shared surface for a dex of [Fe/H]
COOL_BELOW, COOL_SD = (
    4000.0,
    1.5,
)  # K; M giants get further terms, whose sd is this share of the rms
SOURCE_OFFSET_SD = 0.1  # in units of all features' rms
SCATTER_MEDIAN, SCATTER_LOG_SD = 0.8, 0.6  # in units of its scatter about a plain regression
DISTURBED_WIDTH = 3.5  # of the disturbed class, over the others'
NU = 4.0  # degrees of freedom of the Student-t scatter

WIDE_FACTOR = 2.5  # of the prior's wide part, which keeps thin regions possible
# K, dex: how far the prior reaches beyond the calibrators. Further out the surfaces mean nothing.
BELOW, ABOVE = (300.0, 0.7), (300.0, 0.35)
OTHER_SOURCE_SHARE = 0.25  # how often a star looks like another source's than its neighbours'
GIANT_SHARE = 0.5  # the prior probability that a star is a cool giant


@dataclass(frozen=True)
class Priors:
    """What differs between EWs and the features of a whole spectrum."""

    shared_sd: float  # of a feature's loading on a shared surface, over the feature's rms
    disturbed_share: float  # of stars in the class with wider scatter
    cluster_share: float  # the covariance that a cluster's stars share, over their own floor
    growth_power: float  # the scatter's variance grows as line strength to this power
    lkj: float  # the LKJ shape of the scatter's correlations; more means less correlated
    # A new star may differ in ways that no calibrator did: this much variance in every feature,
    # over the floor's median.
    novelty: float
    floor_scale: float  # of a new star's floor, over the calibrators'
    growth_scale: float  # likewise
    inherited: float  # the share of a calibrator's own departure that its neighbours have too
    widening: float  # of every label's bandwidth
    wide_share: float  # of the prior
    cluster_power: float  # in the prior, a star of a cluster of n counts as n to minus this
    model_weight: float  # of a model spectrum in the prior, against a real star
    regression_weight: float  # of the second model in the mixture, by held-out likelihood
    regression_unit: float  # the size of feature that the second model treats as 1 angstrom
    points: int  # that stand for the prior


FOR_EWS = Priors(
    shared_sd=3.0,
    disturbed_share=0.5,
    cluster_share=0.05,
    growth_power=1.0,
    lkj=10.0,
    novelty=0.3,
    floor_scale=1.5,
    growth_scale=0.5,
    inherited=0.7,
    widening=1.55,
    wide_share=0.25,
    cluster_power=-0.1,
    model_weight=0.015,
    regression_weight=0.7,
    regression_unit=1.0,
    points=2048,
)
FOR_SPECTRA = Priors(
    shared_sd=1.0,
    disturbed_share=0.0,
    cluster_share=0.6,
    growth_power=2.0,
    lkj=8.0,
    novelty=0.4,
    floor_scale=0.5,
    growth_scale=0.5,
    inherited=0.4,
    widening=1.0,
    wide_share=0.25,
    cluster_power=0.3,
    model_weight=0.15,
    regression_weight=0.5,
    regression_unit=8.0,
    points=4096,
)
