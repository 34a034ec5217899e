"""The face of pictures, slides and crops. `viz.overlay` does the painting."""

from dataclasses import dataclass, replace

import numpy as np
from markupsafe import Markup
from PIL import Image

from milcore.data.images.masks import true_mask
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
        return _drawing(self.picture(i, values, scale, view), self.data.bag_ids[i])

    def picture(
        self, i: int, values: np.ndarray | None, scale: Scale | None, view: View
    ) -> Image.Image:
        """Paint the pixels that `bag` shows."""
        side = _side(view)
        if values is None or scale is None:
            picture = (overlay.outlined if view.borders else overlay.bare)(self.pictures, i, side)
        else:
            picture = overlay.overlay(
                self.pictures, i, values, scale, max_side=side, **view.overlay
            )
        if view.off:
            picture = overlay.without(picture, self.pictures.region_map(i, side), view.off)
        if view.chosen is not None:
            picture = overlay.framed(picture, self.pictures.region_map(i, side) == view.chosen)
        return picture

    def instance(self, i: int, j: int, size: Size = "small") -> Drawing:
        picture = overlay.thumbnail(self.pictures, i, j, INSTANCE_SIDE[size])
        return _drawing(picture, f"{self.data.bag_ids[i]}, {self.data.instance_name(i, j)}")

    def values(self, run: Run, quantity: str, i: int, k: int, view: View = SMALL) -> np.ndarray:
        return overlay.map_of(run, quantity, i, k, _side(view))

    def leading(self, i: int, values: np.ndarray) -> int:
        if values.ndim == 2:
            regions = self.pictures.region_map(i, max(values.shape))
            return int(regions.flat[np.nanargmax(np.where(regions >= 0, values, np.nan))])
        return super().leading(i, values)

    def instance_at(
        self, i: int, x: float, y: float, values: np.ndarray | None = None
    ) -> int | None:
        """Find the region under a click. A small leading region takes all clicks in its ring."""
        if not (0 <= x < 1 and 0 <= y < 1):
            return None
        regions = self.pictures.region_map(i, BAG_SIDE["large"])
        spot = np.multiply((y, x), regions.shape).astype(int)
        if values is not None and np.isfinite(values).any():
            reach = overlay.RING * max(regions.shape)
            pixels = np.argwhere(regions == (leader := self.leading(i, values)))
            if len(pixels) < reach**2 and (np.linalg.norm(pixels - spot, axis=1) <= reach).any():
                return leader
        return int(regions[*spot]) if regions[*spot] >= 0 else None

    def with_truth(self, view: View, i: int, k: int) -> View:
        mask = true_mask(self.data, i, k, _side(view))
        return replace(view, overlay={**view.overlay, "mask": mask})

    def credit(self, i: int) -> str:
        return self.pictures.credit(i) or ""

    def legend(self, scale: Scale, view: View = SMALL) -> tuple[list[str], str, str]:
        style = [view.overlay["style"]] if "style" in view.overlay else []
        return overlay.legend(scale, *style)


def _side(view: View) -> int:
    return view.side or BAG_SIDE[view.size]


def _drawing(picture: Image.Image, description: str) -> Drawing:
    html = _IMAGE.format(overlay.data_uri(picture), description)
    return Drawing(html, picture.width / picture.height)
