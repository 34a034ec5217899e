import pytest

from tests.driving import PATIENCE, eventually, settle

expect = pytest.importorskip("playwright.sync_api").expect


def test_a_swipe_over_a_chart_scrolls_and_a_tap_brings_its_tools(browser, server):
    size = {"width": 390, "height": 800}
    with browser.new_context(viewport=size, is_mobile=True, has_touch=True) as phone:
        phone.set_default_timeout(PATIENCE)
        page = phone.new_page()
        page.goto(f"{server.url}/metrics?data=scenes")
        cells = page.locator(".nsewdrag").first
        # Plotly draws after the script has ended. Wait until the chart is in place and uncovered.
        expect(page.locator(".js-plotly-plot .nsewdrag")).to_have_count(4)
        settle(page)
        page.locator(".js-plotly-plot").first.tap(trial=True)
        tools = page.locator(".modebar").first
        expect(tools).to_have_css("opacity", "0")

        def middle():
            box = cells.bounding_box()
            return {"x": box["x"] + box["width"] / 2, "y": box["y"] + 100}

        def scrolled():
            return page.get_by_test_id("stMain").evaluate("(main) => main.scrollTop")

        top, start, screen = scrolled(), middle(), phone.new_cdp_session(page)
        for kind, up in [("touchStart", 0), *(("touchMove", 20 * n) for n in range(1, 7))]:
            points = [start | {"y": start["y"] - up}]
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        page.wait_for_timeout(300)  # at rest, so that the page does not glide on
        screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        eventually(page, lambda: scrolled() > top + 50, True)
        page.touchscreen.tap(**middle())
        expect(tools).to_have_css("opacity", "1")
        expect(page.locator(".modebar .talk")).to_be_visible()
