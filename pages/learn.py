"""Five lessons on multi-instance learning, each one screen, and then the papers' claims."""

import streamlit as st

from milcore.ui.session import address
from milcore.ui.shell import enter
from milcore.ui.views.learn import claims, controls
from milcore.ui.views.learn.place import Place
from milcore.ui.views.learn.player import player
from milcore.ui.web import stylesheet

enter()
stylesheet("learn")
place = Place.of(address())
lesson = place.lesson

at_claims = address()["lesson"] == claims.NAME
controls.navigation(place, at_claims)
if at_claims:
    claims.show()
else:
    drawn = lesson.screen(**place.settings)
    words, figure = st.columns([27, 73], gap="medium")
    with words.container(key="lesson_text"):
        controls.cases(place)
        st.header(lesson.title, anchor=False)
        st.markdown(lesson.text)
        st.container(key="try_this").markdown(f"**Try this.** {drawn.try_this or lesson.try_this}")
        controls.way_out(place)
    with figure.container(gap="xsmall"):
        controls.settings(place)
        player(place, drawn)
