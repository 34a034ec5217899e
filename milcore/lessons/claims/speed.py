"""The claim that class-to-bag distances cost less than bag-to-bag ones."""

from collections.abc import Mapping
from time import thread_time
from typing import Any

import pandas as pd

from milcore.data.dataset import Dataset
from milcore.evaluation.cross_validation.cost import fold_cost
from milcore.evaluation.holdout import holdout
from milcore.evaluation.methods import make_method, settings_of, title_of
from milcore.export.multi_dataset import TextTable
from milcore.lessons.claims.claim import ClaimResult, PaperClaim, Results, joined, ruling_of
from milcore.progress import Progress

_REPEATS = 3  # timings, of which the least counts
_CLEARLY = 1.5  # times as long; smaller gaps come and go with the machine's load
_STEPS = ("train", "classify")


class Speed(PaperClaim):
    def models(self) -> Mapping[str, Any]:
        return {name: make_method(name) for name in ("c2b", "m3i", "citation-knn")}

    def seconds(self, data: Dataset) -> float:
        train = holdout(data)[0]
        return _REPEATS * sum(fold_cost(m, data, train).seconds for m in self.models().values())

    def measure(self, data: Dataset, progress: Progress) -> Any:
        from threadpoolctl import threadpool_limits

        train, test = (data.subset(bags) for bags in holdout(data))
        times: dict[str, list[list[float]]] = {name: [] for name in self.models()}
        with threadpool_limits(1):  # so that this thread's time is all the time
            for repeat in range(_REPEATS):
                for name, model in self.models().items():
                    progress(repeat / _REPEATS, f"Timing {title_of(name)}")
                    started = thread_time()
                    model.fit(train.bags, train.y)
                    trained = thread_time()
                    model.predict(test.bags)
                    times[name].append([trained - started, thread_time() - trained])
        return {name: list(map(min, zip(*runs, strict=True))) for name, runs in times.items()}

    def judge(self, results: Results) -> ClaimResult:
        ratios = {
            title: max(times["m3i"][1], 1e-6) / max(times["citation-knn"][1], 1e-6)
            for title, times in results.items()
        }
        quicker = [title for title, ratio in ratios.items() if ratio < 1 / _CLEARLY]
        slower = [title for title, ratio in ratios.items() if ratio > _CLEARLY]
        each = joined([f"{ratio:.1f} on {title}" for title, ratio in ratios.items()])
        text = (
            f"To classify new bags, M3I takes this many times as long as {title_of('citation-knn')}"
            f": {each}. Both match each new instance against the training instances, so a class "
            "saves comparisons of bags but not of instances."
        )
        cells = {
            title: {
                f"{title_of(name)}, to {step}": f"{1000 * seconds[j]:,.1f}"
                for j, step in enumerate(_STEPS)
                for name, seconds in times.items()
            }
            for title, times in results.items()
        }
        settings = " ".join(f"{title_of(n)}: {settings_of(m)}." for n, m in self.models().items())
        caption = (
            f"Milliseconds of one core, the least of {_REPEATS} runs: training on three quarters "
            f"of the bags, and classifying the rest. {settings}"
        ).replace(": .", ".")
        sheet = TextTable(pd.DataFrame(cells).rename_axis("Method"), set(), caption)
        return ClaimResult(ruling_of(quicker, slower), text, sheet)
