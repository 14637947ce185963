"""
Usage, in a new mount namespace: enter_chiseled.py IMAGE EMPTY_FOLDER COMMAND...

Not a shell script, since the image has no program that could finish the job.
"""

import ctypes
import os
import signal
import subprocess
import sys

APP_UID = 1654
MNT_DETACH = 2
PR_SET_PDEATHSIG = 1


def main(image: str, layer: str, *command: str) -> None:
    libc = ctypes.CDLL(None)
    os.chdir(layer)
    os.mkdir("empty")
    os.mkdir("root")
    # Without an upper layer it is read-only.
    for mount in (["-t", "overlay", "overlay", "-o", f"lowerdir={image}:empty", "root"],
                  ["-t", "proc", "proc", "root/proc"], ["--rbind", "/dev", "root/dev"],
                  ["--rbind", "/sys", "root/sys"]):
        subprocess.run(["mount", *mount], check=True)
    os.chdir("root")
    assert libc.pivot_root(b".", b".") == 0 and libc.umount2(b".", MNT_DETACH) == 0
    os.setgroups([])
    os.setgid(APP_UID)
    os.setuid(APP_UID)
    libc.prctl(PR_SET_PDEATHSIG, signal.SIGKILL)  # which a change of user clears
    del os.environ["TMPDIR"]
    os.execv(command[0], command)


if __name__ == "__main__":
    main(*sys.argv[1:])
