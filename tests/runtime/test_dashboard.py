"""Watching a run: the dashboard in a real browser, the log, the performance report, and who can connect."""

import json
import os
import pty
import re
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

import dgrn
from dgrn.cli import console, main
from dgrn.runtime import dashboard
from dgrn.runtime.progress import log
from tests.support.browser import chromium, page  # noqa: F401
from tests.support.runs import (
    DGRN,
    SEARCH,
    assert_same_edges,
    interrupt,
    listening,
    running,
    until,
    when_logged,
    write_samples,
    write_series,
)

HOSTILE = "<img src=x onerror=alert(1)>"
fetch = build_opener(ProxyHandler({})).open


@contextmanager
def paused(call, *moments, then=None):
    """A run in another thread. Gives its future, and a function that lets it go on to the next moment."""
    arrived, allowed = threading.Semaphore(0), threading.Semaphore(0)

    def pause():
        arrived.release()
        allowed.acquire(timeout=60)

    def advance():
        allowed.release()
        assert arrived.acquire(timeout=60), result.result(0)

    with when_logged(dict.fromkeys(moments, pause) | (then or {})) as lines, ThreadPoolExecutor(1) as thread:
        result = thread.submit(call)
        try:
            assert arrived.acquire(timeout=60), result.result(0)
            yield next(line.split()[1] for line in lines if line.startswith("Dashboard")), advance, result
        finally:
            allowed.release(len(moments))


def snapshot(page, name):  # noqa: F811
    if folder := os.environ.get("DGRN_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"))


def test_the_page_follows_double_ot(page):  # noqa: F811
    samples = [table.rename(lambda gene: gene + HOSTILE) for table in dgrn.simulate_samples(1200, 40)[:2]]
    keywords = {"paired": True, "cost": "paper", "top": 100, "device": "cpu"}
    expected = dgrn.double_ot(*samples, **keywords)
    moments = "sinkhorn: 4 of", "sinkhorn: 5 of"
    with paused(lambda: dgrn.double_ot(*samples, cluster="local", **keywords), *moments) as (link, advance, result):
        page.goto(link)
        page.get_by_text(re.compile(r"4 of \d+ passes, about .* left")).wait_for()
        page.wait_for_timeout(1200)  # for the run to hear that someone is looking
        advance()
        page.locator(".edges td").first.wait_for()
        page.get_by_text(re.compile(r"5 of \d+ passes")).wait_for()
        snapshot(page, "double-ot")
        assert page.inner_text(".stage") == "Matching regulators to targets"
        shown = float(page.inner_text(".error h2").split()[-1])
        assert shown == pytest.approx(expected.info["convergence"]["errors"][4], rel=0.06)
        first = page.locator(".edges td").all_inner_texts()[:3]
        assert first[:2] == expected.edges.loc[0, ["regulator", "target"]].tolist()
        assert float(first[2]) == pytest.approx(expected.edges["score"][0], rel=0.05)
        assert (page.locator("img").count(), page.errors) == (0, [])
        assert all(url.startswith(link) for url in page.requests)

        tab = page.context.new_page()
        tab.goto(link)
        tab.get_by_text("Dask status").click()
        tab.locator("canvas").first.wait_for()
        snapshot(tab, "dask")
    assert_same_edges(result.result(), expected)
    page.wait_for_function("() => document.getElementById('cluster').textContent === ''")
    assert page.inner_text(".stage") == "Finished" and page.inner_text("#notice") == ""
    assert page.inner_text(".outcome").splitlines() == result.result().closing_lines()
    assert page.title().startswith("Finished") and not page.locator(".resumed").count()
    snapshot(page, "finished")


def test_the_page_follows_a_search_on_the_callers_cluster(page, two_workers):  # noqa: F811
    series = dgrn.simulate_kinetics(100)[0][:1]
    with paused(lambda: dgrn.ode_search(series, client=two_workers, **SEARCH), "search: ", "search: 100 of") as run:
        link, advance, result = run
        advance()
        page.goto(link)
        page.get_by_text("100 of 100 genes").wait_for()
        page.locator(".edges td").first.wait_for()
        snapshot(page, "search")
        first = page.locator(".edges td").all_inner_texts()[:2]
        assert page.inner_text("#cluster") == "2 workers, 2 threads"
    edges = result.result().edges
    assert ((edges["regulator"] == first[0]) & (edges["target"] == first[1])).any()
    page.get_by_text("No dgrn run is using this cluster").wait_for()
    page.reload()
    page.locator(".finished").wait_for()
    assert "100 of 100 genes" in page.inner_text(".part") and page.errors == []


def test_the_page_follows_a_resumed_pipeline_at_one_address(page, tmp_path):  # noqa: F811
    before, after = write_samples(tmp_path, 40)
    config = tmp_path / "run.toml"
    config.write_text(
        f'out = "run"\n[ot]\nbefore = "{before}"\nafter = "{after}"\npaired = true\n'
        f'[ode]\nseries = "{write_series(tmp_path, 12)}"\nhill = 4\ndelay = 1\n'
    )

    def run():
        return dgrn.run_pipeline(config, device="cpu", cluster="local")

    with paused(run, "sinkhorn: started", then={"prepare: started": interrupt}) as (link, _, stopped):
        page.goto(link)
        page.get_by_text("Step 1 of 2: Double OT, at work").wait_for()
        assert "Step 2 of 2: ODE subnetwork search, comes next" in page.inner_text("main")
    assert isinstance(stopped.exception(), KeyboardInterrupt)
    page.locator(".failed").wait_for()
    assert page.inner_text(".stage") == "Stopped"
    assert "Double OT, done" in page.inner_text("main")
    assert "Step 2 of 2: ODE subnetwork search, stopped" in page.inner_text("main")

    with paused(run, "search: started") as (link, _, result):
        page.goto(link)
        page.get_by_text("Fitting models to each gene").first.wait_for()
        assert "Resumed" in page.inner_text(".resumed") and "Double OT, done" in page.inner_text("main")
        snapshot(page, "pipeline")
    page.locator(".finished").wait_for()
    assert page.inner_text(".outcome >> nth=0").splitlines() == result.result().closing_lines()


def test_a_killed_run_leaves_its_last_state_on_the_page(page, tmp_path):  # noqa: F811
    command = [*DGRN, "ode", write_series(tmp_path), "--search", "paper", "--trials", "400000", "-o", tmp_path / "run"]
    with running(command, tmp_path / "log") as run:
        page.goto(run.says(r"Dashboard: (\S+)")[1])
        page.get_by_text("Fitting models to each gene").first.wait_for()
        run.process.kill()
    page.get_by_text("no longer answers").wait_for()
    assert "Fitting models" in page.inner_text(".state") and "last state" in page.inner_text(".state")


def test_a_local_run_opens_only_http_ports_and_only_on_loopback():
    samples, earlier = dgrn.simulate_samples(300, 20)[:2], set(listening(os.getpid()))
    with paused(lambda: dgrn.double_ot(*samples, paired=True, device="cpu", cluster="local"), "sinkhorn: 1") as run:
        ports = set(listening(os.getpid())) - earlier
        assert {address.ip for address in ports} == {"127.0.0.1"}
        assert all(fetch(f"http://127.0.0.1:{address.port}/health").read() == b"ok" for address in ports)
        assert "/dgrn" in json.load(fetch(run[0].replace("dgrn", "sitemap.json")))["paths"]
    assert set(listening(os.getpid())) <= earlier


AUDITED = """
import sys
from dgrn.cli import main

def audit(event, arguments):
    if event in ("socket.connect", "socket.bind", "socket.sendto"):
        print("address", arguments[1][0])
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr", "socket.getnameinfo"):
        print("address", arguments[0])

sys.addaudithook(audit)
status = main(sys.argv[1:])
print("imported", [name for name in ("bokeh", "zarr", "dask_jobqueue", "cryptography") if name in sys.modules])
sys.exit(status)
"""


def test_the_command_touches_no_other_address_and_logs_plain_lines(tmp_path):
    command = ["ot", *write_samples(tmp_path, 300), "--paired", "--device", "cpu", "-o", tmp_path / "run"]
    environment = os.environ | {"SLURM_SUBMIT_HOST": "login-node", "LOGNAME": "ada"}
    done = subprocess.run([sys.executable, "-c", AUDITED, *command], capture_output=True, env=environment, check=True)
    output, log = done.stdout.decode(), done.stderr.decode()
    assert set(re.findall(r"^address (.*)", output, re.MULTILINE)) == {"127.0.0.1"}
    assert "imported []" in output
    port = re.search(r"Dashboard: http://127\.0\.0\.1:(\d+)/dgrn", log)[1]
    assert f"ssh -N -L 8787:127.0.0.1:{port} -J ada@login-node ada@" in log
    assert re.search(r"^\d\d:\d\d:\d\d sinkhorn: (\d+) of \1 pass", log, re.MULTILINE)
    assert not {"\r", "\033"} & set(log)


def test_the_performance_report_names_the_tasks_and_is_self_contained(tmp_path):
    report = tmp_path / "run" / "dask.html"
    command = ["ot", *write_samples(tmp_path), "--paired", "-o", tmp_path / "run", "--performance-report", report]
    with running([*DGRN, *command], tmp_path / "log") as run:
        run.ends(0)
    text = report.read_text()
    assert '"sinkhorn"' in text
    assert '"top-edges"' in text
    assert not re.search(r"<script[^>]* src=\"http", text)


@pytest.mark.parametrize(
    "flags", [["--dashboard", "everywhere"], ["--dashboard", "99999"], ["--performance-report", "edges.tsv"]]
)
def test_faulty_flags_are_refused_before_any_data_is_read(flags, capsys):
    assert main(["ot", "absent.tsv", "absent.tsv", "-o", "absent", *flags]) == 2
    assert flags[0] in capsys.readouterr().err


def test_a_silent_stage_still_shows_that_it_is_alive(monkeypatch, capsys):
    monkeypatch.setattr(console, "HEARTBEAT", 0.05)
    with console.logging_to_stderr():
        log.info("align: started", extra={"transient": True, "stage": "align"})
        until(lambda: time.sleep(0.1) or "align: still running" in capsys.readouterr().err, 5)


@pytest.mark.parametrize(("near", "own", "shown"), [(True, False, True), (False, False, False), (False, True, True)])
def test_someone_elses_open_dashboard_does_not_publish_the_results(near, own, shown):
    board = {"title": "secret", "table": {"rows": [["secret"]]}, "outcome": ["secret"], "public": own}
    assert json.dumps(dashboard.visible(board, near=near)).count("secret") == 3 * shown


def test_a_terminal_gets_one_line_that_updates(tmp_path):
    near, far = pty.openpty()
    command = [*DGRN, "ot", *write_samples(tmp_path, 300), "--paired", "-o", tmp_path / "run"]
    subprocess.run(command, stdout=far, stderr=far, check=True)
    shown = [line.rpartition("\033[K")[2] for line in os.read(near, 1 << 16).decode().split("\r\n")]
    os.close(near)
    os.close(far)
    starts = [line.split()[0] for line in shown if line and not line.startswith("Compiling")]
    first = starts.index("Device:")
    assert starts[first : first + 3] == ["Device:", "Dashboard:", "From"]
    assert starts.count("sinkhorn:") == 1 and starts[starts.index("Finished") + 1] == "Double"
