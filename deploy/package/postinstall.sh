#!/bin/sh
# Starts and restarts nothing: hosts that upgrade together must not stop together.
set -e

getent group picket >/dev/null || groupadd --system picket
getent passwd picket >/dev/null ||
	useradd --system --gid picket --home-dir /var/lib/picket --no-create-home --shell /usr/sbin/nologin --comment Picket picket

# The files in it may hold passwords.
chown root:picket /etc/picket
chmod 0750 /etc/picket
[ -d /etc/picket/nodes ] || install -d -o picket -g picket -m 0750 /etc/picket/nodes

if [ -d /run/systemd/system ]; then
	systemctl daemon-reload || true
fi
