"""Five lessons on multi-instance learning, each one screen, and then the papers' claims."""

import streamlit as st

from milcore.ui.session import address
from milcore.ui.shell import enter
from milcore.ui.views.learn import claims
from milcore.ui.views.learn import lesson as view
from milcore.ui.web import stylesheet

enter()
stylesheet("learn")
opened = view.OpenLesson.of(address())
lesson = opened.lesson

at_claims = address()["lesson"] == claims.NAME
view.navigation(opened, at_claims)
if at_claims:
    claims.show()
else:
    drawn = lesson.screen(**opened.settings)
    words, figure = st.columns([27, 73], gap="medium")
    with words.container(key="lesson_text"):
        view.cases(opened)
        st.header(lesson.title, anchor=False)
        st.markdown(lesson.text)
        st.container(key="try_this").markdown(f"**Try this.** {drawn.try_this or lesson.try_this}")
        view.closing_links(opened)
    with figure.container(gap="xsmall"):
        view.settings(opened)
        view.player(opened, drawn)
