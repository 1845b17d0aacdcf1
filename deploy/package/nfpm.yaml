# make package runs this from the project's root, with ARCH and VERSION set.
name: picket
arch: ${ARCH}
version: ${VERSION}
section: database
maintainer: The Picket authors
homepage: https://github.com/picket-ha/picket
license: Apache-2.0
description: |-
  High-availability supervisor and data node for Redis
  Picket replaces Redis Sentinel, with the same config file and clients.

contents:
  - {src: "dist/${ARCH}/picket", dst: /usr/bin/picket, expand: true, file_info: {mode: 0755}}
  - {src: deploy/systemd/*.service, dst: /usr/lib/systemd/system/, file_info: {mode: 0644}}
  # postinstall.sh closes this folder to all but root and the picket user.
  - {dst: /etc/picket, type: dir, file_info: {mode: 0750}}
  - {src: deploy/sentinel.conf, dst: /etc/picket/sentinel.conf, type: config|noreplace, file_info: {mode: 0644}}
  - {src: deploy/node.conf, dst: /etc/picket/node.conf.example, type: config|noreplace, file_info: {mode: 0644}}
  - {src: deploy/package/environment, dst: /etc/picket/environment, type: config|noreplace, file_info: {mode: 0600}}
  - {dst: /usr/share/doc/picket, type: dir}
  - {src: docs/*.md, dst: /usr/share/doc/picket/, file_info: {mode: 0644}}
  - {src: deploy/supervisor.yaml, dst: /usr/share/doc/picket/supervisor.yaml, file_info: {mode: 0644}}
  - {src: deploy/haproxy.cfg, dst: /usr/share/doc/picket/haproxy.cfg, file_info: {mode: 0644}}
  - {src: deploy/alerts.yml, dst: /usr/share/doc/picket/alerts.yml, file_info: {mode: 0644}}
  - {src: LICENSE, dst: /usr/share/doc/picket/copyright, file_info: {mode: 0644}}

scripts:
  postinstall: deploy/package/postinstall.sh
  preremove: deploy/package/preremove.sh
  postremove: deploy/package/postremove.sh

overrides:
  deb:
    depends: [passwd]
  rpm:
    depends: [shadow-utils]
