"""`top` in a real terminal, which tmux provides, and into a pipe."""

import contextlib
import os
import re
import shlex
import signal
import sqlite3
import subprocess
from datetime import datetime, timezone
from pathlib import Path

import pytest

from harness import CLRBPF, VERSIONS, dotnet, unique_name, wait_until
from harness.process import descendants, status

MIB = 1 << 20


class Terminal:
    """A tmux server of its own, in which a shell runs clrbpf and then reports on the terminal."""

    def __init__(self, folder, arguments, size, env, wrapper):
        self.socket = folder / "tmux"
        settings = {**dotnet.ENVIRONMENT, "LC_ALL": "C.UTF-8", "NO_COLOR": "", **env}
        command = [*wrapper, "env", *(f"{key}={value}" for key, value in settings.items()),
                   CLRBPF, "top", *arguments]
        script = (f"trap : INT; ulimit -c 0; modes=$(stty -g); echo before; "
                  f"{shlex.join(map(str, command))}; status=$?; "
                  f'[ "$modes" = "$(stty -g)" ] && echo same modes; echo "status $status"; cat')
        self.tmux("new-session", "-d", "-x", size[0], "-y", size[1], "sh", "-c", script)

    def tmux(self, *arguments):
        return subprocess.run(["tmux", "-u", "-f", "/dev/null", "-S", self.socket,
                               *map(str, arguments)],
                              check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout

    def ask(self, variables):
        return self.tmux("display-message", "-p", variables).strip()

    @property
    def pid(self):
        return next(pid for pid in descendants(int(self.ask("#{pane_pid}")))
                    if status(pid).get("Name") == CLRBPF.name)

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def wait(self, condition, what):
        try:
            return wait_until(lambda: condition(self.screen()), what)
        except TimeoutError as error:
            pytest.fail(f"{error}; the screen was:\n{self.screen()}")

    def see(self, pattern):
        """Waits for a regular expression, and returns the screen that matched."""
        return self.wait(lambda screen: re.search(pattern, screen, re.M), repr(pattern)).string

    def see_rows(self, *apps):
        def pids(screen):
            return [int(pid) for pid in re.findall(r"^ *(\d+) [ *!x?] \S", screen, re.M)]
        self.wait(lambda screen: pids(screen) == [app.pid for app in apps],
                  f"the rows {[app.name for app in apps]}")

    def see_clean_exit(self, code=0):
        screen = self.see(r"^status \d+")
        assert f"same modes\nstatus {code}\n" in screen
        assert screen.startswith("before\n") and "Quit" not in screen
        assert self.ask("#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}") == "0 1 0"
        return screen


@pytest.fixture
def top(scratch, cleanup):
    def start(*arguments, size=(80, 24), env=None, wrapper=()):
        terminal = Terminal(scratch(), arguments, size, env or {}, wrapper)
        family = [int(terminal.ask("#{pane_pid}"))]

        def close():
            family.extend(descendants(family[0]))
            terminal.tmux("kill-server")
            # clrbpf must end when its terminal goes.
            wait_until(lambda: all(status(pid).get("State", "Z")[0] == "Z" for pid in family),
                       "clrbpf to end")
        cleanup.callback(close)
        return terminal
    return start


@pytest.fixture
def troubled(workload):
    def start(*commands, version=8, **options):
        app = workload("troubled", version, **options)
        for command in commands:
            app.ask(command)
        return app
    return start


def pids_of(*apps):
    return ",".join(str(app.pid) for app in apps)


@pytest.mark.sanitize
def test_rows_sorting_filter_and_resize(troubled, top):
    large, thrower, spinner = troubled("hoard 64"), troubled("throw"), troubled("spin")
    terminal = top("-p", pids_of(large, thrower, spinner))

    terminal.see_rows(thrower, spinner, large)
    screen = terminal.see(rf"{thrower.pid} [*!] {thrower.name}(.*\n)+.* exceptions a second")
    assert all(title in screen for title in ("CPU%", "MEM", "HEAP", "ALLOC/s", "GC%", "EXC/s"))
    assert "G2/s" not in screen and "Quit" in screen.splitlines()[23]
    assert re.search(r"\x1b\[(33|31|43|41)m", terminal.screen("-e")), "trouble has a colour"

    terminal.press("M")
    terminal.see(rf"MEM▼.*\n *{large.pid} ")
    terminal.press("N")
    by_pid = sorted((large, thrower, spinner), key=lambda app: app.pid)
    terminal.see_rows(*by_pid)
    terminal.press("r")
    terminal.see_rows(*reversed(by_pid))
    terminal.press("/", spinner.name.upper(), "Enter")
    terminal.see_rows(spinner)
    terminal.press("Escape")
    terminal.see_rows(*reversed(by_pid))

    terminal.tmux("resize-window", "-x", 200, "-y", 40)
    terminal.see(rf"G2/s.* POOL(.*\n)+.*{large.ready['runtime']}")
    terminal.tmux("resize-window", "-x", 12, "-y", 3)
    terminal.see(r"\A.*\n.*\n\? Help")
    terminal.tmux("resize-window", "-x", 80, "-y", 24)
    terminal.see_rows(*reversed(by_pid))
    terminal.press("?")
    terminal.see("freeze the screen")
    terminal.press("q")
    terminal.see_clean_exit()


@pytest.mark.sanitize
def test_panes(troubled, top):
    app = troubled("throw", "collect", "spin", "contend")
    terminal = top("-p", app.pid, size=(120, 40))
    terminal.see_rows(app)

    terminal.press("Enter", "1")
    terminal.see(r"0 blocking +induced (.*\n)+ +at Troubled.Program.Churn\(\)")
    terminal.see(r"induced .* (GC work|suspend|no CPU|quota|faults|other) \d+%")
    terminal.press("Tab")
    terminal.see(r"Troubled.PaymentException +Troubled.Program.Charge\(\) +card .\[2J declined")
    terminal.see("at Troubled.Program.Pay")
    terminal.press("Enter")
    terminal.see(r": Exceptions(.*\n)+ +at Troubled.Program.Charge\(\)\n +at Troubled.Program.Pay")
    terminal.press("Escape")
    terminal.see("LAST MESSAGE")
    terminal.press("3")
    terminal.see(r"SELF%.*\n.* Troubled.Program.Crunch\(\)")
    terminal.press("4")
    terminal.see(r"WAIT/s.*\n.* Troubled.Program.Book\(\)")
    terminal.press("5")
    terminal.see(r"\d+ clerk-2 +sleeping .* Troubled.Program.Book\(\)")
    terminal.press("6")
    terminal.see(r"Byte\[\] +Troubled.Program.Churn\(\)")
    terminal.press("Escape")
    terminal.see("APP")
    terminal.press("C-c")
    terminal.see_clean_exit()


def test_a_deadlock_is_trouble_and_its_locks_have_owners(workload, top):
    app = workload("holders", 10)
    first, second = app.ask("cycle", -1, "m0", "l0")["result"]
    terminal = top("-p", app.pid, size=(160, 40))
    terminal.see(rf"^ *{app.pid} .* stalled")
    terminal.press("Enter", "4")
    terminal.see(rf'Deadlock: 1 waiting for Lock Vault.l0, held by {second} "link1" in Holders')
    terminal.see(rf'Deadlock: 1 waiting for Monitor Vault.m0 .*, held by {first} "link0"')


def test_samples_are_taken_only_while_their_pane_is_open(troubled, top, scratch):
    opened, other, path = troubled("spin"), troubled("spin"), scratch() / "run.clrbpf"
    terminal = top("-p", pids_of(opened, other), "--record", path, size=(400, 30))

    def let_a_second_pass():
        def graph(screen):
            return re.search(r"^CPU .*?([▁-▇]+)", screen, re.M)
        length = len(terminal.wait(graph, "a graph")[1])
        terminal.wait(lambda screen: graph(screen) and len(graph(screen)[1]) > length, "a second")

    terminal.see("Quit")
    terminal.press("/", opened.name, "Enter")
    let_a_second_pass()
    first = datetime.now(timezone.utc)
    terminal.press("3")
    terminal.see("Crunch")
    terminal.press("Escape")
    terminal.see("APP")
    let_a_second_pass()
    last = datetime.now(timezone.utc)
    let_a_second_pass()
    terminal.press("q")
    terminal.see_clean_exit()

    with contextlib.closing(sqlite3.connect(path)) as recording:
        samples = recording.execute("SELECT pid, time FROM sample").fetchall()
    assert {pid for pid, _ in samples} == {opened.pid}
    assert all(f"{first:%FT%T.%fZ}" < time < f"{last:%FT%T.%fZ}" for _, time in samples)


def tracepoints_of(pid):
    names = set()
    for file in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            names.update(re.findall(r"^tp_name:\s*(\w+)", file.read_text(), re.M))
    return names


def test_the_scheduler_is_probed_only_while_the_gc_pane_is_open(troubled, top):
    app = troubled("collect")
    terminal = top("-p", app.pid, size=(120, 40))
    terminal.see_rows(app)
    at_first = tracepoints_of(terminal.pid)
    assert "sched_process_exit" in at_first and "sched_switch" not in at_first

    for _ in range(2):
        terminal.press("Enter", "1")
        wait_until(lambda: "sched_switch" in tracepoints_of(terminal.pid), "the probes")
        terminal.see(r"induced .* (GC work|suspend|no CPU|quota|faults|other) \d+%")
        terminal.press("Escape")
        wait_until(lambda: tracepoints_of(terminal.pid) == at_first, "the probes to go")
        terminal.see("APP")


def test_waits_for_a_process_and_shows_its_end(troubled, top):
    name = unique_name()
    terminal = top("--name", name)
    terminal.see("No .NET process found. Waiting")
    app = troubled(name=name)
    terminal.see_rows(app)

    terminal.press("Space")
    terminal.see("FROZEN")
    app.exit(3)
    terminal.press("m")
    assert "status 3" not in terminal.see("Messages ─")
    terminal.press("m")
    terminal.see(rf"FROZEN.*\n.*\n *{app.pid} [ *!] {name}")

    terminal.press("Space")
    terminal.see(rf"{app.pid} x {name}(.*\n)+.*exited with status 3")
    terminal.press("F10")
    terminal.see_clean_exit()


def test_ends_with_its_last_pid_and_says_why(troubled, top):
    app = troubled()
    terminal = top("-p", app.pid)
    terminal.see_rows(app)
    app.signal(signal.SIGKILL)
    assert f"{app.name} ({app.pid}) was killed by SIGKILL" in terminal.see_clean_exit()


def test_output_of_a_command_goes_to_the_messages(top):
    terminal = top("--", "sh", "-c", r"printf 'one\033[2J\n'; echo two >&2; exec sleep 600")
    terminal.see("No .NET process")
    terminal.press("m")
    terminal.see(r"^[\d:]+ two\n[\d:]+ one.\[2J")
    terminal.press("q")
    terminal.see(r"same modes\nstatus")


@pytest.mark.parametrize("name, code", [("TERM", 0), ("HUP", 0), ("USR1", 138), ("ABRT", 134)])
def test_signal_leaves_a_clean_terminal(top, name, code):
    terminal = top("--name", unique_name())
    terminal.see("Quit")
    os.kill(terminal.pid, signal.Signals[f"SIG{name}"])
    terminal.see_clean_exit(code)


def test_bare_host_has_no_terminfo_locale_or_colour(troubled, top):
    hide = ('for folder in /etc/terminfo /lib/terminfo /usr/share/terminfo; do '
            '[ -d $folder ] && mount -t tmpfs none $folder; done; exec "$@"')
    first, second = troubled(), troubled()
    terminal = top("-p", pids_of(first, second), "--sort", "pid",
                   env={"LC_ALL": "C", "NO_COLOR": "1"},
                   wrapper=["unshare", "--mount", "sh", "-c", hide, "sh"])
    terminal.see(r"^CPU .*_")
    terminal.press("Down")
    assert terminal.see(rf"^- .* \({max(first.pid, second.pid)}\) ---").isascii()
    styled = terminal.screen("-e")
    assert not re.search(r"\x1b\[[34][0-7]m", styled) and re.search(r"\x1b\[(0;)?7m", styled)
    terminal.press("q")
    terminal.see_clean_exit()


def test_batch_prints_plain_frames(troubled, clrbpf):
    app = troubled("throw")
    frames = clrbpf("top", "--batch", "-n", 2, "-p", app.pid).stdout.split("\n\n")
    assert len(frames) == 2
    for frame in frames:
        heading, titles, row = frame.splitlines()[:3]
        assert "1 process" in heading and row.split()[0] == str(app.pid) and app.name in row
        assert float(row[:titles.index("EXC/s") + len("EXC/s")].split()[-1]) > 0
        assert frame.isascii() and "\x1b" not in frame
    assert "No .NET process" in clrbpf("top", "-n", 1, "--name", unique_name()).stdout


def test_json_figures_agree_with_the_processes(troubled, cgroup, trace):
    group = cgroup(cpus=1.5, memory=1024 * MIB)
    apps = [troubled("block 5", version=version, wrapper=group.wrapper) for version in VERSIONS]
    tracer = trace("top", "--json", "-p", pids_of(*apps))
    answers = [app.ask("hoard", 32) for app in apps]

    for app, answer in zip(apps, answers):
        heap = pytest.approx(answer["heap_bytes"], rel=0.1)
        row = tracer.wait_for("top", pid=app.pid, heap_bytes=heap)[0]
        assert row["longest_pause_ms"] > 0
        assert row["pool_workers"] == answer["pool_threads"] == 5
        assert row["runtime"] == answer["runtime"]
        assert row["rss_bytes"] > 32 * MIB and row["memory_limit_bytes"] == 1024 * MIB
        assert 0 < row["memory_limit_percent"] < 100
        assert row["exception_rate"] == 0 and row["pod"] is None
    apps[0].exit(2)
    tracer.wait_for("exit", pid=apps[0].pid, code=2)


def test_a_starved_pool_is_trouble(workload, trace):
    app = workload("troubles")
    app.ask("block-pool")
    tracer = trace("top", "--json", "-p", app.pid)

    def troubled_rows():
        return [row for row in tracer.events("top") if "pool" in (row["trouble"] or "").split(",")]
    row = tracer.expect(troubled_rows, "the pool to be named")[0]
    assert row["severity"] == 2 and row["pool_queue"] > 0


def test_recording(troubled, trace, clrbpf, top, scratch):
    app, path = troubled("throw"), scratch() / "run.clrbpf"
    trace("record", "-o", path, "-d", "2.5s", "-p", app.pid).finish()

    rows = clrbpf("top", "--json", "-i", path).events("top")
    assert len(rows) >= 2 and all(row["exception_rate"] > 0 for row in rows)
    terminal = top("-i", path)
    terminal.see("clrbpf top")
    terminal.press("+", "+", "+")
    terminal.see("END OF RECORDING")
    terminal.press("2")
    terminal.see("Troubled.PaymentException")
    terminal.press("q")
    terminal.see_clean_exit()


@pytest.mark.parametrize("arguments, remedy", [
    (["--sort", "colour"], "expected one of PID"),
    (["--interval", "100ms"], "expected 1s to 60s"),
    (["-n", "0"], "expected a whole number"),
])
def test_bad_options(clrbpf, arguments, remedy):
    assert remedy in clrbpf("top", *arguments, expect=2).stderr


def test_the_heap_pane_shows_holders_and_their_growth(workload, top):
    app = workload("leaker")
    terminal = top("-p", app.pid, size=(120, 40))
    terminal.see_rows(app)
    terminal.press("Enter", "8")
    terminal.see(r"reachable in .*\n.*KIND.*\n *holder +7\.\d+M .*Catalog")
    app.ask("leak", 3000)
    terminal.see(r"holder +3\.\d+M +\+3\.\d+M .*Orders")
    terminal.see(r"type .* \+\S+ +3000 Leaker\.Order$")


def test_requests_routes_and_peers(orders, top):
    shop = orders()
    shop.begin("timeouts")
    shop.load()
    terminal = top("-p", shop.service.pid, size=(160, 40))
    terminal.see(r"REQ/s +5XX/s")
    terminal.press("9")
    terminal.see(r"^ *[1-9][\d.]* +[1-9]\d* +0 +0 .* GET orders")
    terminal.press("0")
    terminal.see(rf"http/1 +127.0.0.1:{shop.pricing_port} {shop.pricing.name}")
    terminal.see(r"gave up on \d+ calls before any answer")


def test_requests_in_flight_and_pending_calls(workload, top):
    app = workload("in_flight", 10)
    app.ask("serve", "http1")
    app.ask("send", 6, "GET", "/orders/42")
    terminal = top("-p", app.pid, size=(160, 40))
    terminal.wait(lambda screen: any(
        line[:heading.index("INFL") + len("INFL")].endswith(" 6")
        for heading, line in zip(screen.splitlines(), screen.splitlines()[1:])
        if "INFL" in heading), "six in flight")
    row = r"^ +6 GET /orders/\{id\} +the semaphore Handlers\.Gate +InFlight\.Handlers\.Order"
    terminal.press("i")
    assert "OLDEST" in terminal.see(row)
    terminal.press("w")
    terminal.see(r"^ +6 - +data on a socket from 127\.0\.0\.1:\d+ +InFlight\.Program\.Send")
    terminal.see(row)
