FROM rust:1-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked

FROM debian:bookworm-slim
# The user has a home because `--semantic` keeps its model in the user's cache.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home agentdex \
    && install -d -o agentdex -g agentdex /data
COPY --from=build /src/target/release/agentdex /usr/local/bin/agentdex

# A number, so that Kubernetes can tell that it is not root.
USER 10001
ENV AGENTDEX_DATA=/data AGENTDEX_LISTEN=0.0.0.0:4000
VOLUME /data
EXPOSE 4000
HEALTHCHECK CMD ["agentdex", "health"]
ENTRYPOINT ["agentdex"]
CMD ["serve"]
