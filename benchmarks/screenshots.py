"""Draw the pictures of the manual, and the samples' on Overview.

python -m benchmarks.screenshots [readme] [tutorial] [samples]
"""

import sys
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from PIL import Image, ImageOps

import milcore
from tests.driving import ROOT, choose, chromium, go, nudge, serve, settle

FOLDER = ROOT / "docs" / "images"
PICTURED = ("flowers", "platelets", "scenes", "digits", "terms", "heartbeats", "musk1", "standard")
SHOTS = {
    "overview": ("/?data=platelets", "text=Where is it?"),
    "inspect": ("/inspect?data=terms", "[data-instance]"),
    "learn": ("/learn?lesson=m3i&step=6", "text=Try this"),
}


def shot(page: Any, ready: str) -> Image.Image:
    """Take a screenshot once the selector `ready` is there and all work is done."""
    page.locator(ready).first.wait_for(timeout=120_000)
    page.get_by_test_id("stProgress").first.wait_for(state="detached", timeout=120_000)
    settle(page)
    page.mouse.move(0, 0)
    page.wait_for_timeout(1500)
    return Image.open(BytesIO(page.screenshot()))


def save(picture: Image.Image, name: str) -> None:
    picture.save(FOLDER / f"{name}.webp", quality=80)


def readme(page: Any, url: str) -> None:
    """Draw the README's pages, its moving slider and the result of its example."""
    for name, (path, ready) in SHOTS.items():
        page.goto(url + path)
        save(shot(page, ready), name)
    page.goto(f"{url}/regions?data=platelets&margin=0.02")
    frames = [shot(page, ".panel img")]
    for steps in (1, 1, 2):
        nudge(page, "Margin", steps)
        frames.append(shot(page, ".panel img"))
    frames[0].save(FOLDER / "slider.webp", save_all=True, append_images=frames[1:], duration=2200)
    shown = milcore.train(milcore.load_sample("heartbeats")).show()
    page.goto("about:blank")
    page.set_content(f'<body style="font:14px sans-serif;width:1100px;padding:12px">{shown.html}')
    save(Image.open(BytesIO(page.locator("body").screenshot())), "notebook")


def tutorial(page: Any, url: str) -> None:
    """Follow the steps of docs/tutorial.md."""
    page.goto(f"{url}/data?tab=upload")
    choose(page, "A folder")
    page.locator("input[type=file]").first.set_input_files(ROOT / "sample_data/platelets/images")
    page.get_by_text("120 files have arrived").wait_for()
    settle(page)
    page.get_by_role("button", name="Load", exact=True).click()
    save(shot(page, "text=Where is it?"), "tutorial-map")
    go(page, "Inspect")
    choose(page, "Correct the model")
    shot(page, ".panel img")
    page.get_by_role("button", name="Yes", exact=True).first.click()
    save(shot(page, "text=1 mark"), "tutorial-correct")
    go(page, "Model")
    page.get_by_role("tab", name="Export").click()
    page.get_by_label("Your note").fill("A first try, with one region confirmed.")
    page.get_by_label("Your note").blur()
    settle(page)
    with page.expect_download(timeout=120_000) as download:
        page.get_by_role("button", name="Report").click()
    with TemporaryDirectory() as folder:
        download.value.save_as(report := Path(folder, "report.html"))
        page.goto(report.as_uri())
        top = page.screenshot(full_page=True, clip={"x": 0, "y": 0, "width": 1280, "height": 820})
        save(Image.open(BytesIO(top)), "tutorial-report")


def samples(page: Any, url: str) -> None:
    for name in PICTURED:
        sample_picture(page, url, name)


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
    parts = {part.__name__: part for part in (readme, tutorial, samples)}
    if find_spec("torchmil"):
        sys.exit("The pictures should show a default install, and this one has torchmil.")
    with serve() as server, chromium("--font-render-hinting=none") as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.goto(server.link)
        for name in sys.argv[1:] or parts:
            parts[name](page, server.url)
