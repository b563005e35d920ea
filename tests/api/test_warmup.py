import gc
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import get_args

from numba.core.dispatcher import Dispatcher

from hinsight.serving.answers import answer
from hinsight.serving.warmup import warm_up
from hinsight_core.model.request import TrainingRequest
from hinsight_core.model.training import train_model
from hinsight_core.model.view import View
from hinsight_core.progress import finish
from hinsight_core.ranking.config import Method
from tests.graphs import graph_of, planted_edges


def compiled():
    kernels = (each for each in gc.get_objects() if isinstance(each, Dispatcher))
    return {f"{each.py_func.__qualname__}{signature}" for each in kernels for signature in each.signatures}


def ask_everything(edges):
    ask = partial(answer, View(finish(train_model(graph_of(edges), TrainingRequest(), 2)).model), batch=True)
    for listed in ({}, {"k": 500}, {"candidates": ["item:2", "item:3"]}, {"max_per": "user:1", "min_edges": 1}):
        ask("neighbors", {"nodes": ["item:1"], **listed})
        for method in get_args(Method):
            options = {"edge_type": "bought", "method": method, "explain": True, **listed}
            ask("links", {"nodes": ["user:1"], "include_linked": True, **options})
            ask("links", {"nodes": ["user:1", "item:1"], **options, "max_per": ()})
            ask("links", {"history": ["item:1"], **options})
        for measure in ("prep", "pathcount", "pathsim", "joinsim"):
            ask("related", {"nodes": ["item:1"], "measure": measure, **listed})


def compiled_late():
    warm_up()
    ready = compiled()
    ask_everything(planted_edges())
    ask_everything([(f"user:{user}", "bought", f"item:{user * step % 307}") for user in range(300) for step in (1, 3)])
    return compiled() - ready


def test_no_user_waits_for_a_kernel_to_compile():
    # In a process of its own, where no other test has loaded a kernel.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(compiled_late).result() == set()
