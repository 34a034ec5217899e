"""A short course on multi-instance learning. Every number and mark comes from the engine.

>>> lesson = LESSONS["m3i"]
>>> lesson.screen(gap=1.0).frames[0].name
'Start'
"""

from milcore.lessons import assumptions, background, distance, m3i, milmpc, shortcut, sizes

CHAPTERS = {
    "Bags": [assumptions.LESSON],
    "Distance": [distance.LESSON],
    "M3I learns": [m3i.LESSON],
    "MILMPC selects": [milmpc.LESSON],
    "Where they fail": [sizes.LESSON, background.LESSON, shortcut.LESSON],
}
LESSONS = {lesson.name: lesson for chapter in CHAPTERS.values() for lesson in chapter}

__all__ = ["CHAPTERS", "LESSONS"]
