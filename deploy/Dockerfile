# From the repository's root: docker build --file deploy/Dockerfile --tag nitrox .
# For definitions of your own, copy them under that root and add --build-arg NITROX_DATASETS=FOLDER.

FROM rust:1-bookworm AS build
ARG NITROX_DATASETS=datasets
WORKDIR /nitrox
COPY . .
RUN cargo build --release --locked --bin nitrox

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates libssl3 \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /nitrox/target/release/nitrox /usr/local/bin/nitrox
USER 1000:1000
EXPOSE 1218
ENTRYPOINT ["nitrox"]
CMD ["api"]
