# From the root of the checkout:
#   docker build -f infra/Dockerfile --target cpu -t IMAGE .
#   docker build -f infra/Dockerfile --target gpu -t IMAGE .

# Its glibc is older than the images', so that the binary starts in them.
FROM golang:1.27-bookworm AS source
RUN apt-get update && apt-get install -y --no-install-recommends python3-pip
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .

FROM source AS build-cpu
RUN infra/layout.sh /image

FROM source AS build-gpu
RUN infra/layout.sh /image install-gpu

# CUDA's libraries without a driver: Dataflow and Cloud Run mount theirs at /usr/local/nvidia.
FROM debian:13-slim AS gpu
COPY --from=source /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build-gpu /image/ /
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64
ENV ROLECAST_ONNXRUNTIME=/usr/local/lib/rolecast/libonnxruntime.so.1.32.0
ENV XDG_CACHE_HOME=/tmp/cache
WORKDIR /tmp
ENTRYPOINT ["/opt/apache/beam/boot"]

FROM debian:13-slim AS cpu
COPY --from=source /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build-cpu /image/ /
# A worker runs the launcher's binary from /tmp, where it has no library beside it.
ENV ROLECAST_ONNXRUNTIME=/usr/local/lib/rolecast/libonnxruntime.so.1.32.0
ENV XDG_CACHE_HOME=/tmp/cache
# Beam's boot program writes the job's options to its working directory.
WORKDIR /tmp
ENTRYPOINT ["/opt/apache/beam/boot"]
