"""Draw the README's pictures, from our own samples: `python -m benchmarks.screenshots`."""

from io import BytesIO

from PIL import Image

from tests.driving import ROOT, chromium, serve, settle

SHOTS = {
    "overview": ("/", ".panel img"),
    "inspect": ("/inspect", ".thumbnails img"),
    "learn": ("/learn?lesson=m3i&step=6", "text=Try this"),
}

if __name__ == "__main__":
    with serve() as server, chromium() as browser:
        for name, (path, ready) in SHOTS.items():
            page = browser.new_page(viewport={"width": 1280, "height": 720})
            page.goto(server.url + path)
            page.locator(ready).first.wait_for(timeout=300_000)
            settle(page)
            page.wait_for_timeout(1500)
            picture = Image.open(BytesIO(page.screenshot()))
            picture.save(ROOT / "docs" / "images" / f"{name}.webp", quality=88)
