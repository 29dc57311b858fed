# The image of the classroom cluster in compose.yaml. See docs/lab.md.

# Any image with Rust 1.100 or later and a C linker.
ARG BUILDER=rust:1.100-slim
FROM ${BUILDER} AS build
# "dev" builds several times sooner, and runs slower.
ARG PROFILE=release
WORKDIR /src
COPY Cargo.toml Cargo.lock ./
COPY crates crates
# Naming the target keeps the flags away from procedural macros, which cannot be static.
RUN RUSTFLAGS="-C target-feature=+crt-static -C strip=symbols" \
    cargo install --locked --path crates/hustings-cli --no-default-features --no-track \
        --profile "${PROFILE}" --target host-tuple --target-dir /tmp/target --root /out \
    && rm -rf /tmp/target \
    && mkdir -p /volumes/key /volumes/state

FROM scratch
COPY --from=build /out/bin/hustings /bin/hustings
# A new volume takes its owner from the folder that it covers.
COPY --from=build --chown=65532:65532 /volumes /var/lib/hustings
COPY docker/hustings.toml /etc/hustings/hustings.toml
USER 65532:65532
ENV HUSTINGS_CONFIG=/etc/hustings/hustings.toml
EXPOSE 8080 3000
ENTRYPOINT ["/bin/hustings"]
CMD ["--help"]
