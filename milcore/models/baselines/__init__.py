"""Simple and classic classifiers of bags, for M3I and MILMPC to be measured against.

Each imports scikit-learn's solvers when it is fitted, since the app's launch waits on the registry.
"""

from milcore.models.baselines.mi_svm import MiSVM
from milcore.models.baselines.miles import MILES
from milcore.models.baselines.summary import BagSize, Majority, SummarySVM, SummaryTrees

__all__ = ["MILES", "BagSize", "Majority", "MiSVM", "SummarySVM", "SummaryTrees"]
