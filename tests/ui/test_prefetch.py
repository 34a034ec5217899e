from milcore.library.jobs.queue import QUEUE
from milcore.ui import prefetch
from milcore.ui.prefetch import other_fits


def test_other_values_are_fitted_nearest_first_until_a_page_begins(open_app):
    app = open_app(split=72, C=100, margin=0.1)
    fits = list(other_fits(app.context()))
    values = [(fit.model.C, fit.model.margin) for fit in fits]
    assert set(values[:4]) == {(30, 0.1), (300, 0.1), (100, 0.05), (100, 0.15)}
    assert values[-1] == (100, 1) and len(set(values)) == 19

    def with_a_page_after_two():
        yield from fits[:2]
        app.go("data")
        yield from fits[2:]

    prefetch.run_while_idle(with_a_page_after_two(), prefetch._pages_begun)
    done = [job.result for fit in fits if (job := QUEUE.find(fit.identity))]
    assert [(run.model.C, run.model.margin) for run in done] == values[:2]
