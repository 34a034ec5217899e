"""The face of photographs, slides and crops. `viz.overlay` does the painting."""

from dataclasses import dataclass

import numpy as np
from markupsafe import Markup
from PIL import Image

from milcore.data.media.pictures import Pictures
from milcore.evaluation.run import Run
from milcore.viz import overlay
from milcore.viz.faces.contract import SMALL, Drawing, Face, Size, View
from milcore.viz.scale import Scale

BAG_SIDE = {"small": 320, "large": 1024}  # pixels along the longer side
INSTANCE_SIDE = {"small": 112, "large": 256}
_IMAGE = Markup('<img src="{}" alt="{}" style="display:block;width:100%;object-fit:contain">')


@dataclass(eq=False)
class PictureFace(Face):
    covers, bag_width, instance_width = True, 170, 78
    pictures: Pictures

    def bag(
        self,
        i: int,
        values: np.ndarray | None = None,
        scale: Scale | None = None,
        view: View = SMALL,
    ) -> Drawing:
        side = view.side or BAG_SIDE[view.size]
        if values is None or scale is None:
            picture = overlay.bare(self.pictures, i, side)
        else:
            picture = overlay.overlay(
                self.pictures, i, values, scale, max_side=side, **view.overlay
            )
        if view.off:
            picture = overlay.without(picture, self.pictures.region_map(i, side), view.off)
        if view.chosen is not None:
            pixels = np.array(picture)
            pixels[overlay.borders(self.pictures.region_map(i, side) == view.chosen)] = 255, 214, 10
            picture = Image.fromarray(pixels)
        return _drawing(picture, self.data.bag_ids[i])

    def instance(self, i: int, j: int, size: Size = "small") -> Drawing:
        picture = overlay.thumbnail(self.pictures, i, j, INSTANCE_SIDE[size])
        return _drawing(picture, f"{self.data.bag_ids[i]}, {self.data.instance_name(i, j)}")

    def values(self, run: Run, quantity: str, i: int, k: int, view: View = SMALL) -> np.ndarray:
        return overlay.map_of(run, quantity, i, k, view.side or BAG_SIDE[view.size])

    def instance_at(self, i: int, x: float, y: float) -> int | None:
        if not (0 <= x < 1 and 0 <= y < 1):
            return None
        regions = self.pictures.region_map(i, BAG_SIDE["large"])
        found = int(regions[int(y * regions.shape[0]), int(x * regions.shape[1])])
        return found if found >= 0 else None

    def credit(self, i: int) -> str:
        return self.pictures.credit(i) or ""

    def legend(self, scale: Scale, view: View = SMALL) -> tuple[list[str], str, str]:
        style = [view.overlay["style"]] if "style" in view.overlay else []
        return overlay.legend(scale, *style)


def _drawing(picture: Image.Image, description: str) -> Drawing:
    html = _IMAGE.format(overlay.data_uri(picture), description)
    return Drawing(html, picture.width / picture.height)
