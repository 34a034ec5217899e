"""The claim that a class's mean training distance is the threshold for having its label."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from milcore.data.dataset import Dataset
from milcore.evaluation.cross_validation.cost import fold_cost
from milcore.evaluation.intervals import mean_of
from milcore.evaluation.measures import score
from milcore.evaluation.methods import make_method, settings_of
from milcore.export.multi_dataset import TextTable
from milcore.lessons.claims.claim import ClaimResult, PaperClaim, Results, Ruling
from milcore.lessons.claims.contest import PROCEDURE
from milcore.models.m3i.paper import Paper
from milcore.progress import Progress, portion


class Threshold(PaperClaim):
    """One fitted model per fold decides by both rules, so nothing differs but the threshold."""

    def models(self) -> Mapping[str, Any]:
        return {"m3i": make_method("m3i")}

    def seconds(self, data: Dataset) -> float:
        data, splits = PROCEDURE.prepare(data)
        return 1.5 * len(splits) * fold_cost(self.models()["m3i"], data, splits[0].train).seconds

    def measure(self, data: Dataset, progress: Progress) -> Any:
        data, splits = PROCEDURE.prepare(data)
        thresholds, f1, found = [], [], []
        for number, split in enumerate(splits):
            train, test = data.subset(split.train), data.subset(split.test)
            model = clone(self.models()["m3i"])
            model.fit(train.bags, train.y, portion(progress, number, len(splits), "Training M3I"))
            own = model.c2b_distances(train.bags, np.arange(len(train)))
            thresholds.append(Paper.thresholds(own, train.membership))
            scores, truth = model.class_scores(test.bags), test.membership
            rules = (model.c2b_distances(test.bags) < thresholds[-1], model.choose(scores))
            f1.append([score(truth, scores, chosen, True)["micro_f1"] for chosen in rules])
            found.append([(chosen & truth).sum(axis=0) for chosen in (*rules, truth)])
        hits, values = np.sum(found, axis=0), np.array(f1)
        return {
            "classes": data.class_names,
            "thresholds": np.mean(thresholds, axis=0).tolist(),
            "recall": (hits[:2] / hits[2].clip(1)).tolist(),
            "f1": values.mean(axis=0).tolist(),
            "lead": mean_of(values[:, 0] - values[:, 1], "micro_f1", data, splits),
            "procedure": PROCEDURE.describe(data, splits),
        }

    def judge(self, results: Results) -> ClaimResult:
        ((title, found),) = results.items()
        (paper, ours), (_, _, high, _) = found["f1"], found["lead"]
        ruling: Ruling = "Contradicted" if high < 0 else "Holds"
        gap = "is more than luck" if high < 0 else "does not count against it"
        text = (
            f"With the paper's threshold the micro F1 is {paper:.2f}, and with ours {ours:.2f}; "
            f"that gap {gap}. The paper's finds {np.mean(found['recall'][0]):.0%} of the true "
            "labels. It is a mean, so many of a class's own bags lie beyond it."
        )
        rows = {
            "The paper's threshold b": [f"{value:.3g}" for value in found["thresholds"]],
            "Labels found with it": [f"{value:.0%}" for value in found["recall"][0]],
            "Labels found with ours": [f"{value:.0%}" for value in found["recall"][1]],
        }
        cells = pd.DataFrame(rows, index=found["classes"]).T.rename_axis("Class")
        caption = (
            f"{title}: {found['procedure']}. Thresholds are means over the folds. Ours is the cut "
            "with the best F1 on the training bags, in the distance relative to the other "
            f"classes'. M3I: {settings_of(self.models()['m3i'])}."
        )
        return ClaimResult(ruling, text, TextTable(cells, set(), caption))
