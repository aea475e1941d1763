"""Have the models compiled, and the workers practised, before anyone's first fit."""

import os
import threading
import time
from contextlib import closing
from dataclasses import replace
from functools import partial

from hband import samples
from hband.dashboard.jobs.fitting import solve_and_score
from hband.dashboard.jobs.queue import Lane
from hband.dashboard.jobs.worker import Worker
from hband.inference.compiled import cache_folder, compiled_model, is_cached
from hband.inference.nuts import Sampler
from hband.inference.progress import Progress, silent
from hband.relations import paper
from hband.relations.sample import model_key
from hband.relations.settings import relation_problem

# Seconds left to the browser, which may share these cores, to draw the first page.
_PAUSE, _PAUSE_BEFORE_COMPILING = 5.0, 1.5
_LOWEST_PRIORITY = 19
_EW_ERROR = 0.4  # Å: enough for a fit to allow for, as it then does all that any fit does


def _compile(groups: bool, progress: Progress) -> None:
    compiled_model(*model_key(groups))


def _practise(groups: bool, progress: Progress) -> None:
    """A short fit, which loads the model and all that a real one will import."""
    relation = paper.by_metallicity("CO162") if groups else paper.single_line("teff", "CO162")
    relation = replace(relation, exact_ews=False, sampler=Sampler(tune=50, draws=50))
    stars = samples.sample_catalog().assign(CO162_err=_EW_ERROR)
    solve_and_score(relation_problem(stars, relation), silent)


def _prepare(lane: Lane, groups: bool, cached: bool) -> None:
    """The compiler is a process apart: no fit queues behind it, and its memory is given back."""
    time.sleep(_PAUSE if cached else _PAUSE_BEFORE_COMPILING)
    if not cached:
        with closing(Worker(_LOWEST_PRIORITY)) as compiler:
            compiler.run(partial(_compile, groups), silent)
    lane.when_idle(partial(_practise, groups))


def start(lane: Lane) -> None:
    """Both models at once."""
    if not os.access(cache_folder(), os.W_OK):
        return  # a compiler could not hand its work on
    for groups in (False, True):
        cached = is_cached(*model_key(groups))
        threading.Thread(target=_prepare, args=(lane, groups, cached), daemon=True).start()
