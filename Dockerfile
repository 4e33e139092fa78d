# An image with `qsg` alone, for members whose Postgres and Redis run elsewhere. See packaging/docker/compose.yaml.
# Untested: no Docker engine has built it.

FROM rust:1.94-bookworm AS build
RUN apt-get update && apt-get install -y --no-install-recommends libicu-dev pkg-config
WORKDIR /source
COPY . .
RUN cargo build --release --locked

FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends libicu72 && rm -rf /var/lib/apt/lists/*
RUN useradd --system --uid 999 --user-group --home-dir /var/lib/qsg qsg \
    && install -d -o qsg -g qsg -m 750 /var/lib/qsg
COPY --from=build /source/target/release/qsg /usr/local/bin/qsg
USER qsg
WORKDIR /var/lib/qsg
ENV QSG_CONFIG=/etc/qsg/sysplex.toml
ENTRYPOINT ["qsg"]
