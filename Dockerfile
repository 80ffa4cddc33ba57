# warpmilld, NVRTC and two example clients. The driver comes from the host, through the NVIDIA
# Container Toolkit. See docs/deploying.md.

# Any image with micromamba on PATH.
ARG BUILD_IMAGE=mambaorg/micromamba:2
# Any image with glibc 2.28 or later, a shell and coreutils.
ARG BASE_IMAGE=debian:12-slim

FROM ${BUILD_IMAGE} AS build
# The default image has a user of its own, and a shell that activates another environment.
USER root
SHELL ["/bin/sh", "-c"]
WORKDIR /src

COPY environment.yml .
RUN micromamba env create --yes --quiet --prefix /opt/env --file environment.yml
ENV CONDA_PREFIX=/opt/env \
    PATH=/opt/env/bin:/usr/bin:/bin \
    CXX=/opt/env/bin/x86_64-conda-linux-gnu-g++

COPY . .
RUN cmake --preset release -B /build -DWARPMILL_TESTS=OFF && \
    cmake --build /build --parallel "$(nproc)"
RUN for component in programs libraries nvrtc; do \
      cmake --install /build --prefix /opt/warpmill --component "$component" --strip || exit; \
    done

FROM ${BASE_IMAGE}
COPY --from=build /opt/warpmill /opt/warpmill

# A client with the daemon's uid is an administrator, so it is none that other images favour.
RUN install -d -o 9277 -g 9277 -m 0750 /run/warpmill && \
    install -d -o 9277 -g 9277 -m 0700 /var/cache/warpmill
USER 9277:9277
# The daemon writes nowhere else.
VOLUME ["/run/warpmill", "/var/cache/warpmill"]

# NVIDIA_VISIBLE_DEVICES stays unset, so that a container has only the GPUs that it is given.
ENV PATH=/opt/warpmill/bin:/usr/bin:/bin \
    WARPMILL_ADDRESS=/run/warpmill \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility

# Three failures in a row outlast the restart that follows a device fault.
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s --retries=3 \
  CMD ["warpmilld", "--probe", "--socket_dir=/run/warpmill"]
# A container's arguments add to these, and the last of a repeated flag counts.
ENTRYPOINT ["warpmilld", "--devices=cuda", "--socket_dir=/run/warpmill", "--socket_group=9277", \
            "--kernel_cache=/var/cache/warpmill"]
