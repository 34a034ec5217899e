"""The face of pictures, slides and crops. `viz.overlay` does the painting."""

from dataclasses import dataclass

import numpy as np
from markupsafe import Markup
from PIL import Image

from milcore.data.images.masks import true_mask
from milcore.data.media.pictures import Pictures
from milcore.evaluation.run import Run
from milcore.viz import overlay
from milcore.viz.faces.contract import DEFAULT, BagMap, Drawing, Face, Look, Size
from milcore.viz.scale import Scale

# Pixels along the longer side. The small ones are sharp in a gallery of four columns.
_BAG_SIDE = {"small": 320, "large": 1024}
_INSTANCE_SIDE = {"small": 112, "large": 256}
_IMAGE = Markup('<img src="{}" alt="{}" style="display:block;width:100%;object-fit:contain">')


@dataclass(eq=False)
class PictureFace(Face):
    is_picture, bag_width, instance_width = True, 170, 78
    pictures: Pictures

    def bag(self, i: int, bag_map: BagMap | None = None, look: Look = DEFAULT) -> Drawing:
        return _drawing(self.picture(i, bag_map, look), self.data.bag_ids[i])

    def picture(self, i: int, bag_map: BagMap | None, look: Look) -> Image.Image:
        """Paint the pixels that `bag` shows."""
        side = _side(look)
        if bag_map:
            values, scale, k = bag_map
            mask = true_mask(self.data, i, k, side) if look.masks else None
            picture = overlay.overlay(
                self.pictures, i, values, scale, look.opacity, side, look.style, mask
            )
        else:
            draw = overlay.with_borders if look.borders else overlay.plain_picture
            picture = draw(self.pictures, i, side)
        if look.off:
            picture = overlay.hatch_out(picture, self.pictures.region_map(i, side), look.off)
        if look.chosen is not None:
            picture = overlay.highlight(picture, self.pictures.region_map(i, side) == look.chosen)
        return picture

    def instance(self, i: int, j: int, size: Size = "small") -> Drawing:
        picture = overlay.thumbnail(self.pictures, i, j, _INSTANCE_SIDE[size])
        return _drawing(picture, f"{self.data.bag_ids[i]}, {self.data.instance_name(i, j)}")

    def values(self, run: Run, quantity: str, i: int, k: int, look: Look = DEFAULT) -> np.ndarray:
        return overlay.map_of(run, quantity, i, k, _side(look))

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
        regions = self.pictures.region_map(i, _BAG_SIDE["large"])
        one = np.multiply((y, x), regions.shape).astype(int)
        if values is not None and np.isfinite(values).any():
            reach = overlay.RING * max(regions.shape)
            pixels = np.argwhere(regions == (leader := self.leading(i, values)))
            if len(pixels) < reach**2 and (np.linalg.norm(pixels - one, axis=1) <= reach).any():
                return leader
        return int(regions[*one]) if regions[*one] >= 0 else None

    def credit(self, i: int) -> str:
        return self.pictures.credit(i) or ""

    def legend(self, scale: Scale, look: Look = DEFAULT) -> tuple[list[str], str, str]:
        return overlay.legend(scale, look.style)


def _side(look: Look) -> int:
    return look.side or _BAG_SIDE[look.size]


def _drawing(picture: Image.Image, description: str) -> Drawing:
    html = _IMAGE.format(overlay.data_uri(picture), description)
    return Drawing(html, picture.width / picture.height)
