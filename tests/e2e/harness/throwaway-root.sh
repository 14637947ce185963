# shellcheck shell=bash
# Sourced by PID 1 of new namespaces. Lays a throw-away overlay of this machine's root in the empty
# folder $1, with kernel settings read-only, and moves there.
((BASHPID == 1))

mount -t tmpfs tmpfs "$1"
mkdir "$1"/{upper,work,root}
mount -t overlay overlay -o "lowerdir=/,upperdir=$1/upper,workdir=$1/work" "$1/root"
cd "$1/root" || exit

for folder in dev run tmp; do
	mount -t tmpfs -o mode=755 tmpfs $folder
done
for device in null zero full random urandom tty; do
	touch dev/$device
	mount --bind /dev/$device dev/$device
done
mkdir dev/pts
mount -t devpts -o newinstance devpts dev/pts
ln -s pts/ptmx dev/ptmx
mount -t proc proc proc
mount -o bind,ro proc/sys proc/sys
mount -t sysfs -o ro sysfs sys

enter_root() {
	mkdir old
	pivot_root . old
	umount --lazy old
}
