"""Async code reads as it was written, and a continuation is not its completer's."""

import re

from test_profile import HZ, Profile

CASES = ["AfterTask", "AfterValueTask", "AfterPooled", "AfterAll", "AfterFailure", "AfterSource",
         "AfterContinueWith", "Caller;Callee", "Stream.CopyToAsync.Core;Pipe.WriteAsync"]


def path_to_compute(stack):
    names = [re.sub(r"Continuations\.Program\.|System\.IO\.|[<(].*", "", frame) for frame in stack]
    return ";".join(names[:names.index("Compute")])


def test_a_continuation_is_not_charged_to_its_completer(workload, trace, clrbpf, tmp_path, version):
    app, recording = workload("continuations", version), tmp_path / "run.db"
    app.ask("run", 0)
    tracer = trace("profile", "-p", app.pid, "-F", HZ, "--format", "folded", "--record", recording)
    app.ask("run", 30)
    found = Profile.of(tracer.stop()).under(".Compute(")
    assert {path_to_compute(stack) for stack in found.weights} == {
        f"[resumed];{case}" for case in CASES}

    # The recording has every frame, and so it proves that each case did run on the completer.
    whole = Profile.of(clrbpf("profile", "-i", recording, "--format", "folded", "--plumbing"))
    assert whole.under(".Compute(").under("InnocentCompleter").total == found.total
    assert bool(whole.under(".WriteAsync(").under("DispatchContinuations").total) == (version >= 11)


def test_a_hot_query_belongs_to_the_method_that_runs_it(orders, trace, clrbpf, tmp_path):
    shop, recording = orders(11), tmp_path / "run.db"
    shop.begin("hotlinq")
    shop.load(connections=2, count=20).finish()
    tracer = trace("profile", "-p", shop.service.pid, "-F", HZ, "--record", recording)
    shop.load(connections=2, count=100).finish()
    table = tracer.stop().stdout
    assert re.search(r"OWN +TOTAL +NEAREST APP METHOD\n.*OrderService\.GetOrderAsync", table), table

    def innocent_share(*options):
        found = Profile.of(clrbpf("export", recording, "--format", "folded", *options))
        return found.under("GetPriceAsync").total / found.under("GetOrderAsync").total

    assert innocent_share() < 0.2 and innocent_share("--plumbing") > 0.5
    for options in ([], ["--plumbing"]):
        clrbpf("report", recording, "-o", tmp_path / "report.html", *options)
        assert (".RunContinuations(" in (tmp_path / "report.html").read_text()) == bool(options)
