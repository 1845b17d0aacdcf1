#!/bin/bash
# Installs, upgrades and removes the packages in a throwaway Debian root.
# Usage, as root: check.sh OLD-DIST NEW-DIST. Needs debootstrap, unless BASE names a root to copy.
set -euo pipefail

root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT
if [ -n "${BASE:-}" ]; then
	cp -a "$BASE/." "$root"
else
	debootstrap --variant=minbase --include=systemd,rpm stable "$root" ${MIRROR:+"$MIRROR"} >/dev/null
fi
chmod 0755 "$root"
cp "$1"/picket_*_"$(dpkg --print-architecture)".deb "$root/tmp/old.deb"
cp "$2"/picket_*_"$(dpkg --print-architecture)".deb "$root/tmp/new.deb"
cp "$1"/picket-*."$(uname -m)".rpm "$root/tmp/old.rpm"
cp "$2"/picket-*."$(uname -m)".rpm "$root/tmp/new.rpm"

cat >"$root/tmp/check" <<'END'
set -euo pipefail
trap 'echo "failed: $BASH_COMMAND" >&2' ERR
traces() { find /etc /usr /var/lib -ipath '*picket*' && cat /etc/passwd /etc/group | grep picket || true; }
as_picket() { setpriv --reuid picket --regid picket --clear-groups "$@"; }

use() {
	[ "$(id -u picket)" != 0 ]
	as_picket picket config export /etc/picket/sentinel.conf --state-file /tmp/state | grep 'sentinel monitor' >/dev/null
	as_picket cp /etc/picket/node.conf.example /etc/picket/nodes/a.conf
	[ "$(stat -c '%a %U %G' /etc/picket)" = "750 root picket" ]
	[ -z "$(systemd-analyze verify picket-supervisor.service picket-node@a.service 2>&1 | tee /dev/stderr)" ]
	systemctl --quiet enable picket-supervisor picket-node@a
	install -D /dev/null /var/lib/picket/nodes/a/dump.rdb
	echo '# edited' >>/etc/picket/sentinel.conf
}

kept() {
	grep -qx '# edited' "$1"
	[ -f /etc/picket/nodes/a.conf ]
	[ -f /var/lib/picket/nodes/a/dump.rdb ]
}

dpkg -i /tmp/old.deb
use
dpkg -i /tmp/new.deb </dev/null
kept /etc/picket/sentinel.conf
[ "$(stat -c '%a %U %G' /etc/picket)" = "750 root picket" ]
[ "$(systemctl is-enabled picket-supervisor)" = enabled ]
dpkg -r picket
kept /etc/picket/sentinel.conf
[ ! -e /usr/bin/picket ]
dpkg -P picket
[ -z "$(traces | tee /dev/stderr)" ]

rpm -i --nodeps /tmp/old.rpm
use
rpm -U --nodeps /tmp/new.rpm
kept /etc/picket/sentinel.conf
[ "$(stat -c '%a %U %G' /etc/picket)" = "750 root picket" ]
[ "$(systemctl is-enabled picket-supervisor)" = enabled ]
rpm -e picket
kept /etc/picket/sentinel.conf.rpmsave
[ -z "$(find /usr /etc/systemd -ipath '*picket*' | tee /dev/stderr)" ]
echo "the packages install, upgrade and go cleanly"
END
# rpm runs its scripts only in a root that is a mount point. The mounts end with the namespace.
unshare --mount --pid --fork --mount-proc="$root/proc" \
	sh -c 'mount --rbind "$0" "$0" && exec chroot "$0" env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin bash /tmp/check' "$root"
