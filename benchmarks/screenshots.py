"""Draw the README's pictures, and the samples' on Overview: `python -m benchmarks.screenshots`."""

from io import BytesIO
from typing import Any

from PIL import Image, ImageOps

from milcore.data.samples import SAMPLES
from tests.driving import ROOT, chromium, nudge, serve, settle

FOLDER = ROOT / "docs" / "images"
PICTURED = {"flowers", "platelets", "scenes", "digits", "terms", "heartbeats", "musk1", "standard"}
SHOTS = {
    "overview": ("/", "text=UMAP of training"),
    "inspect": ("/inspect?map=activation", ".thumbnails img"),
    "learn": ("/learn?lesson=m3i&step=6", "text=Try this"),
}


def shot(page: Any, ready: str) -> Image.Image:
    page.locator(ready).first.wait_for(timeout=300_000)
    page.get_by_test_id("stProgress").first.wait_for(state="detached", timeout=300_000)
    settle(page)
    page.wait_for_timeout(1500)
    return Image.open(BytesIO(page.screenshot()))


def sample_picture(page: Any, url: str, name: str) -> None:
    """Save a sample's first bag as the app draws it, with its credit as the JPEG's comment."""
    page.goto(f"{url}/regions?data={name}")
    shot(page, ".drawing")
    drawing, card = page.locator(".drawing").first, page.locator(".card").first
    picture = Image.open(BytesIO(drawing.screenshot())).convert("RGB")
    picture = ImageOps.fit(picture.crop((4, 4, picture.width - 4, picture.height - 4)), (240, 160))
    credit = card.get_attribute("title") or ""
    picture.save(ROOT / f"milcore/ui/web/samples/{name}.jpg", quality=85, comment=credit)


if __name__ == "__main__":
    with serve() as server, chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.goto(server.link)
        for name in sorted(SAMPLES.keys() & PICTURED):
            sample_picture(page, server.url, name)
        for name, (path, ready) in SHOTS.items():
            page.goto(server.url + path)
            shot(page, ready).save(FOLDER / f"{name}.webp", quality=88)
        page.goto(f"{server.url}/regions?map=significance&margin=0.02")
        frames = [shot(page, ".panel img")]
        for steps in (3, 3, 2):
            nudge(page, "Margin", steps)
            frames.append(shot(page, ".panel img"))
        frames[0].save(
            FOLDER / "slider.webp", save_all=True, append_images=frames[1:], duration=2200
        )
