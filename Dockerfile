# UNTESTED: this file has never been built.
#
#   docker build -t picket .
#   docker run --network host -v ./sentinel.conf:/etc/picket/sentinel.conf:ro -v picket:/data picket
#
# For a node, mount a folder that it may write to, and add: node /conf/node.conf
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN make build && mkdir /data

FROM scratch
COPY --from=build /src/picket /usr/bin/picket
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build --chown=65532:65532 /data /data
COPY deploy/sentinel.conf /etc/picket/sentinel.conf
USER 65532:65532
WORKDIR /data
VOLUME /data
EXPOSE 6379 26379 27379 27379/udp
ENTRYPOINT ["/usr/bin/picket"]
CMD ["supervise", "/etc/picket/sentinel.conf", "--state-file", "/data/supervisor.state"]
