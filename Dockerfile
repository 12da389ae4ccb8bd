FROM rust:1.95-trixie AS build
WORKDIR /source
COPY Cargo.toml Cargo.lock ./
COPY states states
COPY src src
COPY benches benches
COPY tests tests
RUN cargo build --release --locked

FROM gcr.io/distroless/cc-debian13:nonroot
COPY --from=build /source/target/release/keycloak-operator /usr/bin/
USER 65532:65532
ENTRYPOINT ["/usr/bin/keycloak-operator"]
