"""clrbpf among pipes, redirections and signals."""

import os
import signal
from pathlib import Path

import pytest

from harness import wait_until
from harness.process import descendants, is_running, status


def shell(script):
    """A wrapper in which "$@" is clrbpf."""
    return ["bash", "-c", script, "bash"]


@pytest.mark.parametrize("arguments", ["ps", "gc -d 1ms", "doctor"])
def test_a_full_disk_is_a_failure(workload, clrbpf, arguments):
    run = clrbpf(*arguments.split(), "-p", workload().pid, wrapper=shell('"$@" >/dev/full'),
                 expect=1)
    assert "output" in run.stderr


def test_a_reader_that_leaves_is_no_failure(workload, trace):
    app = workload()
    tracer = trace("gc", "-p", app.pid, wrapper=shell('set -o pipefail; "$@" | head -n 1'))
    tracer.expect(lambda: tracer.returncode is not None or not app.ask("collect"), "the end")
    assert "PAUSE" in tracer.finish().stdout and "error" not in tracer.stderr


def test_a_closed_stderr_does_not_cost_the_guardian(workload, trace):
    app = workload()
    tracer = trace("exceptions", "--json", "-p", app.pid, wrapper=shell('exec "$@" <&- 2>&-'),
                   wait=False)
    tracer.expect(lambda: app.ask("throw") and tracer.events("exception"), "a throw")
    (guardian,) = descendants(tracer.pid)
    assert is_running(guardian)
    tracer.stop()


def test_a_command_ends_the_run_though_sigchld_was_ignored(clrbpf):
    clrbpf("gc", "--", "sh", "-c", "exit 5", wrapper=shell('trap "" CHLD; exec "$@"'), expect=5)


def test_a_commands_output_does_not_tear_lines(app_command, trace):
    tracer = trace("exceptions", "--json", "--", *app_command())
    for _ in range(100):
        tracer.write("throw 8")
    tracer.write("exit")
    assert len(tracer.finish().events("exception")) == 800


def test_the_end_of_the_duration_ends_the_command(trace):
    tracer = trace("gc", "-d", "300ms", "--", "sh", "-c", "echo $$; exec sleep 600").finish()
    assert not any(is_running(int(pid)) for pid in tracer.lines)


def test_ctrl_c_is_status_0_though_the_command_dies_first(trace):
    tracer = trace("gc", "--", "sh", "-c", "echo $$; exec sleep 600")
    command = int(tracer.expect(lambda: tracer.lines)[0])
    tracer.signal(signal.SIGSTOP)
    wait_until(lambda: status(tracer.pid)["State"][0] == "T")
    os.killpg(tracer.pid, signal.SIGINT)
    wait_until(lambda: not is_running(command))
    tracer.signal(signal.SIGCONT)
    tracer.finish(expect=0)


def test_a_second_sigterm_ends_a_run_whose_output_is_blocked(workload, trace, scratch):
    app, pipe = workload(), scratch() / "unread"
    os.mkfifo(pipe)
    tracer = trace("exceptions", "--json", "-p", app.pid, wrapper=shell(f'exec "$@" 1<>{pipe}'))
    app.ask("throw", 900)
    wait_until(lambda: Path(f"/proc/{tracer.pid}/syscall").read_text().startswith("1 0x1 "))
    wait_until(lambda: tracer.signal(signal.SIGTERM) or tracer.returncode)
    tracer.finish(expect=1)


def test_sigint_that_timeout_sends_twice_is_one_request(workload, trace, undisturbed):
    app = workload()
    tracer = trace("gc", "--json", "-p", app.pid, wrapper=undisturbed.wrapper)
    tracer.signal(signal.SIGINT)
    while int(status(tracer.pid).get("ShdPnd", "0"), 16) & 1 << signal.SIGINT - 1:
        pass
    assert tracer.stop().summary(app.pid)


def test_a_sighup_that_was_survived_is_not_blamed_for_the_exit(workload, trace):
    app = workload(wrapper=["nohup"])
    tracer = trace("gc", "--json", "-p", app.pid)
    app.signal(signal.SIGHUP)
    app.exit(4)
    (end,) = tracer.finish().events("exit")
    assert (end["code"], end["sender"]) == (4, None)


@pytest.mark.parametrize("arguments", ["gc --min-pause", "jit --min-time", "locks --min-wait"])
def test_a_bare_threshold_is_said_to_be_seconds(clrbpf, arguments):
    assert "write 5ms" in clrbpf(*arguments.split(), 5, "--help").stderr


def test_h_is_help(clrbpf):
    assert "Examples" in clrbpf("gc", "-h").stdout
