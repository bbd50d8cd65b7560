"""Several bags, in processes and on a Dask cluster."""

import json
import multiprocessing

import pytest
from numpy.testing import assert_array_equal

from mdl_segmentation import Config
from test.io.bags.recordings import build_stream, read_labels, read_summary, run_bag, write_bag


@pytest.fixture
def bags(tmp_path):
    (tmp_path / "broken.mcap").write_bytes(b"not a bag")
    return [
        tmp_path / "broken.mcap",
        write_bag(tmp_path / "monday/run", build_stream(2)),
        write_bag(tmp_path / "tuesday/run", build_stream(3), "sqlite3"),
        write_bag(tmp_path / "old.bag", build_stream(4), "ros1"),
    ]


def assert_one_result_each(bags, output_directory):
    for source, name in zip(bags[1:], ("monday/run", "tuesday/run", "old")):
        single_output = output_directory.parent / "alone" / name
        assert run_bag(source, "-o", single_output) == 0
        assert_array_equal(read_labels(output_directory / name), read_labels(single_output))
    assert not (output_directory / "broken").exists()


def test_a_corrupt_bag_stops_no_other_and_a_rerun_does_only_unfinished_jobs(bags, tmp_path, capsys):
    output_directory = tmp_path / "out"
    assert run_bag(*bags, "-o", output_directory, "--jobs", 2) == 3
    assert "broken.mcap is not an MCAP" in capsys.readouterr().err
    assert_one_result_each(bags, output_directory)

    (output_directory / "old/summary.json").write_text(
        json.dumps({**read_summary(output_directory / "old"), "finished": False})
    )
    (output_directory / "old/old.mcap").write_bytes(b"truncated")
    stamp = (output_directory / "monday/run/run.mcap").stat().st_mtime_ns
    assert run_bag(*bags[1:], output_directory, "-o", output_directory, "--jobs", 1) == 0
    assert capsys.readouterr().out.count("skipped, as done") == 2
    assert (output_directory / "monday/run/run.mcap").stat().st_mtime_ns == stamp
    assert len(read_labels(output_directory / "old")) == 4

    assert run_bag(*bags[1:], "-o", output_directory, "--jobs", 1, "--max-range", 1.5) == 1
    assert capsys.readouterr().err.count("differs in max_range: add --overwrite") == 3


def test_a_killed_worker_fails_only_its_own_job(bags, tmp_path):
    from mdl_segmentation.batch.executors import run_in_processes
    from mdl_segmentation.batch.job import Job, JobOptions

    other_children, killed = set(multiprocessing.active_children()), []

    def kill_first_worker():
        if not killed:
            killed.extend(set(multiprocessing.active_children()) - other_children)
            for worker in killed:
                worker.kill()
        return False

    jobs = [
        Job(source, tmp_path / str(offset), JobOptions(Config()))
        for offset, source in enumerate(bags)
    ]
    first, second = (outcome for _, outcome in run_in_processes(jobs[1:3], 1, kill_first_worker))
    assert first.message == "its worker died with status -9"
    assert (second.status, len(read_labels(tmp_path / "2"))) == (0, 3)


def test_the_same_jobs_run_on_a_dask_cluster(bags, tmp_path, capsys):
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            local_directory=tmp_path / "dask",
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        arguments = (*bags, "-o", tmp_path / "out", "--scheduler", cluster.scheduler_address)
        assert run_bag(*arguments) == 3
        process = client.run(lambda dask_worker: dask_worker.state.executed_count)
        assert sum(process.values()) == 4 and min(process.values()) > 0
        assert run_bag(*arguments) == 3
    assert capsys.readouterr().out.count("skipped, as done") == 3
    assert_one_result_each(bags, tmp_path / "out")
