"""The alternation of metric and weight steps, and its record."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from milcore.models.m3i.paper import Hyperparameters, PaperFormulation, TrainingState
from milcore.progress import Progress, portion

STOP_REASONS = {
    "converged": "Another round would change almost nothing.",
    "max_rounds": "The limit on rounds was reached.",
    "nothing_to_learn": "There was nothing to learn.",
}
_SETTLED = 0.01  # training stops once a round changes the distances by this share; a convention


class Snapshot(NamedTuple):
    """The model after one step: per class a metric and weights, and the training bags' state."""

    metrics: list[np.ndarray]
    weights: list[np.ndarray]
    distances: np.ndarray  # (N, K), as training sees them
    violators: np.ndarray  # the bags that miss the margin


@dataclass(eq=False)
class Training:
    """Runs the named steps in turn. `history` and `snapshots` gain one entry per step."""

    problem: PaperFormulation
    setting: Hyperparameters
    history: list[dict[str, Any]] = field(default_factory=list)
    snapshots: list[Snapshot] = field(default_factory=list)

    def run(
        self, names: tuple[str, ...], max_rounds: int, progress: Progress
    ) -> tuple[TrainingState, str]:
        """Train, and return the final state and the reason for stopping."""
        problem = self.problem
        state = problem.start
        self._record(0, "start", state, None)
        if not names or not len(problem.margins):
            return state, "nothing_to_learn"
        rounds = max_rounds if "metric" in names else 1  # matches move only with the metric
        for done in range(rounds):
            before = self.snapshots[-1].distances
            for index, name in enumerate(names):
                message = f"Round {done + 1}: {name} step"
                report = portion(progress, done * len(names) + index, rounds * len(names), message)
                report(0, message)
                take = problem.metric_step if name == "metric" else problem.weight_step
                state, objective = take(state, self.setting, report)
                self._record(done + 1, name, state, objective)
            change = np.linalg.norm(self.snapshots[-1].distances - before)
            if "metric" not in names or change <= _SETTLED * np.linalg.norm(before):
                return state, "converged"
        return state, "max_rounds"

    def _record(
        self, number: int, name: str, state: TrainingState, objective: float | None
    ) -> None:
        """Record one step. The start has no objective, and is given the cost of its slacks."""
        problem, margin = self.problem, self.setting.margin
        margins, distances = problem.margins, problem.distances(state)
        slacks = margins.slacks(distances, margin)
        violated = slacks > 0.01 * margin  # a constraint that is just met lies either side of 0
        loss = float(problem.slack_weights() @ slacks)
        self.history.append(
            {
                "round": number,
                "step": name,
                "objective": self.setting.C * loss if objective is None else objective,
                "slack": loss,
                "violated": int(violated.sum()),
                "misordered": int((margins.gaps(distances) <= 0).sum()),
                "constraints": len(margins),
            }
        )
        violators = margins.bags_of(violated)
        self.snapshots.append(Snapshot(state.metrics, state.weights, distances, violators))
