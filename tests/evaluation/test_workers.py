import json
import os
import socket

import joblib
import numpy as np
import pytest

from milcore import Cancelled, DataError
from milcore.cli import main
from milcore.evaluation.comparison import compare
from milcore.evaluation.cross_validation import workers
from milcore.evaluation.folds import Procedure
from milcore.models.cost import MEMORY_BUDGET, Cost
from tests.evaluation.bags import dataset, table
from tests.planted import planted

DATA = dataset(*planted(strength=2))


def scores(**options):
    found = compare(DATA, ["m3i", "milmpc"], Procedure(4, 1), **options)
    return found.fold_scores().drop(columns="fit_seconds")


@pytest.mark.slow
def test_parallel_folds_give_the_same_numbers_and_can_be_cancelled():
    def cancel(fraction, message):
        if fraction:
            raise Cancelled

    with joblib.parallel_config(backend="threading"):
        assert scores(n_jobs=2).equals(scores(n_jobs=1))
        with pytest.raises(Cancelled):
            scores(n_jobs=2, progress=cancel)


def test_all_cores_are_used_where_that_pays_and_fits(monkeypatch):
    monkeypatch.setattr(workers, "cpu_count", lambda: 8)
    quick, slow, large = (
        [Cost(*cost)] * 30 for cost in ((0.01, 0), (1, 0), (1, MEMORY_BUDGET / 2.5))
    )
    assert [workers.jobs_for(DATA, costs) for costs in (quick, slow, large, [])] == [1, 8, 2, 1]
    assert workers.jobs_for(DATA, slow, n_jobs=1) == 1
    with joblib.parallel_config(n_jobs=3):
        assert workers.jobs_for(DATA, quick) == 3


@pytest.mark.slow
def test_folds_can_be_handed_to_dask(tmp_path, capsys):
    distributed = pytest.importorskip("distributed", reason="needs the dask extra")
    (tmp_path / "bags.csv").write_text(table(DATA))
    command = [
        "evaluate",
        str(tmp_path / "bags.csv"),
        "--method",
        "m3i",
        "--repeats",
        "1",
        "--json",
    ]
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with (
        distributed.LocalCluster(
            n_workers=1,
            threads_per_worker=2,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            **options,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):

        def executed():
            return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

        assert scores(dask=cluster.scheduler_address).equals(scores()) and executed() == 8
        assert main([*command, "--dask", cluster.scheduler_address]) == 0 and executed() == 18
        with joblib.parallel_config(backend="dask"):
            remote = scores()
        assert remote.equals(scores()) and executed() >= 26
    expected = compare(DATA, ["m3i"], Procedure(repeats=1)).values("m3i", "accuracy")
    assert json.loads(capsys.readouterr().out)["m3i"]["accuracy"] == pytest.approx(
        np.mean(expected)
    )


def test_an_address_without_a_scheduler_gets_a_message(monkeypatch):
    pytest.importorskip("distributed", reason="needs the dask extra")
    monkeypatch.setattr(workers, "_CONNECTING", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(DataError, match="No Dask scheduler answers"):
            scores(dask=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")


@pytest.mark.slow
def test_a_lost_dask_worker_gets_a_message():
    distributed = pytest.importorskip("distributed", reason="needs the dask extra")
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=1, scheduler_kwargs=scheduler, **options) as cluster,
        pytest.raises(DataError, match="lost a worker"),
    ):
        list(workers.on_cluster(lambda data: os._exit(1), DATA, [()], cluster.scheduler_address))


@pytest.mark.slow
def test_a_lost_worker_process_gets_a_message():
    with pytest.raises(DataError, match="worker process ended"):
        list(workers.on_cores(lambda data: os._exit(1), DATA, [(), ()], 2))
