#!/bin/sh
set -e

# rpm has no purge, so it leaves the data, edited configs and the user.
case "$1" in purge | 0)
	rm -f /etc/systemd/system/*.wants/picket-supervisor.service /etc/systemd/system/*.wants/picket-node@*.service
	;;
esac

if [ "$1" = purge ]; then
	rm -rf /etc/picket /var/lib/picket
	if command -v userdel >/dev/null; then
		! getent passwd picket >/dev/null || userdel picket || true
		! getent group picket >/dev/null || groupdel picket || true
	fi
fi

if [ -d /run/systemd/system ]; then
	systemctl daemon-reload || true
fi
