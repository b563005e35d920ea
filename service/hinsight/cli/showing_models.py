"""Models, their scores and their comparison, as tables for a terminal."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hinsight.cli.showing import hop, local_time, say, show_graph, table
from hinsight.client import replies

_SPLITS = {"latest": "the latest events", "random": "links hidden at random"}
_SHOWN_PERIODS = 8


def show_graph_and_models(graph: Any) -> None:
    show_graph(graph)
    say("")
    if not graph["models"]:
        say(f"It has no model yet. To train one: hinsight train {graph['name']}")
        return
    rows = [
        [each["id"], each["version"], _state(each), each["revision"], local_time(each["created_at"]), each["reason"]]
        for each in graph["models"]
    ]
    table(["model", "version", "status", "revision", "queued at", "cause"], rows)
    for model in graph["models"]:
        if model["live"]:
            _show_live_score(model)


def show_model(model: replies.Model) -> None:
    say(f"Model {model['id']} (version {model['version']}, of revision {model['revision']}): {_state(model)}")
    if model["error"]:
        say(model["error"], "red")
    for note in filter(None, [model["held_back"], *model["notes"]]):
        say(note, "yellow")
    for split, words in _SPLITS.items():
        evaluated = [each for each in model["evaluation"] or () if each.get("split", "random") == split]
        _show_evaluation(f"NDCG@10 of new links, on {words}:", evaluated, "methods")
        _show_evaluation(f"NDCG@10 with repeats, on {words}:", evaluated, "repeats")
    _show_live_score(model)


def show_comparison(comparison: replies.Comparison, every: Sequence[replies.Model]) -> None:
    models = [next(each for each in every if each["id"] == model_id) for model_id in comparison["models"]]
    options = [dict(_flattened(model["config"])) for model in models]
    names = dict.fromkeys(name for each in options for name in each if name != "activate")
    values = {name: [each.get(name) for each in options] for name in names}
    rows: list[list[Any]] = [
        ["id", None, *(model["id"] for model in models)],
        ["status", None, *map(_state, models)],
        ["revision", None, *(str(model["revision"]) for model in models)],
        *([name, None, *cells] for name, cells in values.items() if len(set(cells)) > 1),
    ]
    for scored in comparison["edge_types"]:
        scores: list[dict[str, Any]] = [
            next((each for each in scored["scores"] if each["model"] == model["id"]), {}) for model in models
        ]
        baseline = f"{scored['baseline']['method']} {_ndcg(scored['baseline'])}"
        rows.append([f"{hop(scored)}, {scored['events']:,} events", baseline, *map(_ndcg, scores)])
        rows.append(["  against the first", None, *map(_difference, scores)])
    table(["", "baseline", *(f"version {model['version']}" for model in models)], rows)
    say(comparison["detail"])


def _show_evaluation(title: str, evaluated: list[dict[str, Any]], part: str) -> None:
    if evaluated := [each for each in evaluated if each.get(part)]:
        methods = sorted(
            {method for each in evaluated for method in each[part]}, key=lambda name: (name != "ranker", name)
        )
        say(title)
        rows = (
            [
                hop(each),
                _ndcg(each[part].get("ranker")),
                *(each[part].get(name, {}).get("ndcg10") for name in methods[1:]),
            ]
            for each in evaluated
        )
        table(["links", *methods], rows)


def _show_live_score(model: replies.Model) -> None:
    for live in model["live_score"] or ():
        say("")
        say(f"NDCG@10 of version {model['version']} on the {hop(live)} events written since it was trained:")
        periods = {f"to {local_time(period['end'])}": period for period in live["series"][-_SHOWN_PERIODS:]}
        scores: dict[str, replies.Score] = {**periods, "recent": live["recent"], "all": live}
        rows = ([name, score["events"], _ndcg(score), score["baseline_ndcg10"]] for name, score in scores.items())
        table(["period", "events", "model", live["baseline"]], rows)


def _ndcg(score: Mapping[str, Any] | None) -> str | None:
    if not score:
        return None
    interval = score.get("ndcg10_interval")
    return f"{score['ndcg10']:.3f}" + (f" ({interval[0]:.3f} to {interval[1]:.3f})" if interval else "")


def _difference(score: Mapping[str, Any]) -> str | None:
    if not score.get("verdict"):
        return None
    low, high = score["difference_interval"]
    return f"{score['verdict']}: {score['difference']:+.3f} ({low:+.3f} to {high:+.3f})"


def _flattened(options: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in options.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, json.dumps(value, ensure_ascii=False)


def _state(model: replies.Model) -> str:
    if model["status"] == "running" and model["progress"]:
        return f"running, {model['progress']['fraction']:.0%}"
    if model["live"]:
        return "ready, live"
    return "ready, held back" if model["held_back"] else model["status"]
