"""Native code, built here: musl has no unwind tables, and symbols may be in a file apart."""

import os
import subprocess

import pytest

from harness import BUILD, wait_until
from harness.process import status

# Like the runtime, it has frame pointers and an .eh_frame that depends on them.
PROGRAM = r"""
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;

static void in_wait(void) { pthread_mutex_lock(&lock); pthread_cond_wait(&never, &lock); }
static void in_sleep(void) { sleep(1000); }
static void in_poll(void) { poll(0, 0, -1); }
static void in_handler(int number) { pause(); }
static void in_raise(void) { signal(SIGUSR1, in_handler); raise(SIGUSR1); }
static void *in_thread(void *body) { ((void (*)(void))body)(); return 0; }

int main(void)
{
    void *bodies[] = { in_wait, in_sleep, in_poll, in_raise };
    pthread_t thread;

    for (int i = 0; i < 4; i++)
        pthread_create(&thread, 0, in_thread, bodies[i]);
    return getchar();
}
"""
EXPECTED = [["in_handler", "in_raise", "in_thread"], ["in_poll", "in_thread"],
            ["in_sleep", "in_thread"], ["in_wait", "in_thread"], ["main"]]


def build(compiler, folder):
    app = folder / "app"
    subprocess.run([compiler, "-O0", "-pthread", "-Wl,--build-id", "-xc", "-", "-o", app],
                   input=PROGRAM, text=True, check=True)
    return app


def stacks_of(process):
    def blocked():
        tids = os.listdir(f"/proc/{process.pid}/task")
        return len(tids) == 5 and all(status(tid)["State"][0] == "S" for tid in tids) and tids

    return [subprocess.check_output([BUILD / "tests/unwind_native", tid], text=True).splitlines()
            for tid in wait_until(blocked, "threads to block")]


def own_frames(stacks):
    return sorted([frame for frame in stack if frame.startswith("in_") or frame == "main"]
                  for stack in stacks)


@pytest.mark.parametrize("compiler", ["cc", "musl-gcc"])
def test_blocked_threads_are_followed_out_of_libc(spawn, tmp_path, compiler):
    stacks = stacks_of(spawn(build(compiler, tmp_path)))
    assert own_frames(stacks) == EXPECTED, stacks
    assert all(stack[-1] != "[truncated]" for stack in stacks), stacks


def test_a_debug_file_of_the_same_build_gives_names(spawn, tmp_path, scratch):
    app = build("cc", tmp_path)
    subprocess.run(["objcopy", "--only-keep-debug", app, tmp_path / "symbols"], check=True)
    subprocess.run(["strip", app], check=True)
    process = spawn(app)
    assert all(any(frame.startswith("app+0x") for frame in stack) for stack in stacks_of(process))
    (tmp_path / "app.dbg").write_bytes(build("musl-gcc", scratch()).read_bytes())
    assert own_frames(stacks_of(process)) == [[]] * 5
    (tmp_path / "symbols").replace(tmp_path / "app.dbg")
    assert own_frames(stacks_of(process)) == EXPECTED
