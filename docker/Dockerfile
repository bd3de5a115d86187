# From the repository's root: docker build -f docker/Dockerfile -t drover .
FROM debian:12-slim AS build
WORKDIR /drover
# A layer of its own, so that a change to the source installs nothing again.
COPY scripts/lib.sh scripts/
RUN bash -c 'source scripts/lib.sh && need_packages "${BUILD_PACKAGES[@]}" dpkg-dev file'
COPY . .
ARG DROVER_JOBS
RUN scripts/build && cpack --config build/CPackConfig.cmake -B /package

FROM debian:12-slim
RUN --mount=type=bind,from=build,source=/package,target=/package \
    apt-get update \
    && apt-get install --yes --no-install-recommends /package/drover_*.deb \
    && apt-get clean \
    && rm -rf /var/lib/apt/lists/*
# A number, so that Kubernetes can verify runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["drover"]
CMD ["--config", "/etc/drover/drover.yaml"]
