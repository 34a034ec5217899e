"""A short course on multi-instance learning. Every number and mark comes from the engine.

>>> lesson = LESSONS["m3i"]
>>> lesson.screen(gap=1.0).frames[0].name
'Start'
"""

from milcore.lessons import assumptions, distance, failures, m3i, milmpc

CHAPTERS = {
    "Bags": [assumptions.LESSON],
    "Distance": [distance.LESSON],
    "M3I learns": [m3i.LESSON],
    "MILMPC selects": [milmpc.LESSON],
    "Where they fail": [failures.SIZES, failures.BACKGROUND_WINS, failures.SHORTCUT],
}
LESSONS = {lesson.name: lesson for chapter in CHAPTERS.values() for lesson in chapter}

__all__ = ["CHAPTERS", "LESSONS"]
