"""The practice problems, one module a lesson."""

from importlib import import_module

from pkuq.practice.core import Problem

LESSONS: list[list[Problem]] = [
    import_module(f"{__name__}.lesson_{number:02}").PROBLEMS for number in range(10)
]
