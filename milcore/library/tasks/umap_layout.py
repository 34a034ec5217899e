"""The UMAP layout of some points, cached by their content."""

from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256

import numpy as np

from milcore.evaluation.inspection.projection import umap_map
from milcore.library.cache import Cache
from milcore.library.tasks.task import Lane, Task
from milcore.progress import Progress


@dataclass(frozen=True, eq=False)
class UmapLayout(Task[np.ndarray]):
    points: np.ndarray
    cache: Cache | None = None
    yields = False  # stopping its process would cost more than it saves: UMAP would compile again

    @cached_property
    def identity(self) -> str:
        content = np.ascontiguousarray(self.points, np.float32)
        return f"umap {content.shape} {sha256(content.data).hexdigest()}"

    def lane(self) -> Lane:
        return "umap"

    def run(self, progress: Progress) -> np.ndarray:
        places = umap_map(self.points, progress).astype("<f4")
        if self.cache:
            self.cache.put(self.identity, places.tobytes())
        return places

    def recall(self) -> np.ndarray | None:
        kept = self.cache and self.cache.get(self.identity)
        return np.frombuffer(kept, "<f4").reshape(-1, 2) if kept else None
