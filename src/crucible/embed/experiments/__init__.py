"""Experiments on Python callables. A worker may import this: it loads no event loop, and nothing of the engine."""

from crucible.embed.experiments.decorator import Decorator, Experiment, Options, attach_experiment, experiment
from crucible.embed.experiments.functions import Function

__all__ = ["Decorator", "Experiment", "Function", "Options", "attach_experiment", "experiment"]
