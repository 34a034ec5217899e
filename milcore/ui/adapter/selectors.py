"""Streamlit's elements, under the names by which the app's style sheets and scripts select them."""

import re

# `:--main` in a style sheet or a script selects the element whose test id is TEST_IDS["main"].
TEST_IDS = {
    "app": "stApp",
    "header": "stHeader",
    "logo": "stLogoLink",
    "main": "stMain",
    "main-content": "stMainBlockContainer",
    "sidebar": "stSidebar",
    "sidebar-header": "stSidebarHeader",
    "sidebar-content": "stSidebarContent",
    "sidebar-controls": "stSidebarUserContent",
    "sidebar-collapse": "stSidebarCollapseButton",
    "column": "stColumn",
    "stack": "stVerticalBlock",
    "element": "stElementContainer",
    "markdown": "stMarkdown",
    "slider": "stSlider",
}
NAME = re.compile(r":--([a-z-]+)")


def expand(source: str) -> str:
    """Replace each name by Streamlit's selector. It holds no quotes, so it fits in any string.

    >>> expand(":--main h2")
    '[data-testid=stMain] h2'
    """
    return NAME.sub(lambda name: f"[data-testid={TEST_IDS[name[1]]}]", source)
