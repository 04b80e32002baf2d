"""Several runs as one computation, without `train` around them."""

from gpu_pz.train._algorithms.config import Config
from gpu_pz.train._collecting.game import TrainingGame
from gpu_pz.train._policy import frozen_seats
from gpu_pz.train._runs.cohort import Cohort
from gpu_pz.train._runs.identity import Recipe


def cohort_of(env, each, *, device, options=None, opponents=None, **settings):
    """`each` has a seed and its own settings for every run."""
    game = TrainingGame.of(env, options or {}, device)
    frozen = frozen_seats(opponents or {}, game.teams)
    recipes = [Recipe(game, frozen, Config.of(settings | own, game.settings), n) for n, own in each]
    return Cohort.start(recipes, device)


def to_the_end(cohort):
    while not cohort.finished:
        cohort.advance()
    cohort.ledger.fetch()
    return cohort
