# One image for the controller, the agent, `serve` and the drop-ins:
#   docker buildx build --platform linux/amd64,linux/arm64 -t vino-bmc .
ARG BUILD_IMAGE=docker.io/library/golang:1.26
# Any image with apt. The binary is static, but qemu+ssh runs the system's ssh.
ARG BASE_IMAGE=docker.io/library/debian:stable-slim

FROM --platform=$BUILDPLATFORM $BUILD_IMAGE AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION
RUN CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /out/vino-bmc ./cmd/vino-bmc \
 && for name in sushy-emulator vbmc vbmcd; do ln -s vino-bmc /out/$name; done \
 && install packaging/image/redfish-emulator.sh /out/

FROM $BASE_IMAGE
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates openssh-client \
 && rm -rf /var/lib/apt/lists/*
COPY --from=build /out/ /usr/local/bin/
EXPOSE 8000
# Like sushy-tools' image, it runs as root and has no ENTRYPOINT, since labs
# replace the whole command.
CMD ["/usr/local/bin/redfish-emulator.sh"]
