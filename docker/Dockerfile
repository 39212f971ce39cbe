# From the repository's root: docker build -f docker/Dockerfile -t kclone .
FROM python:3.11-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev
COPY --from=rust:1-slim /usr/local/rustup /usr/local/rustup
COPY --from=rust:1-slim /usr/local/cargo /usr/local/cargo
# With KCLONE_NATIVE=1, the build fails if the kernel does not compile.
ENV RUSTUP_HOME=/usr/local/rustup CARGO_HOME=/usr/local/cargo PATH=/usr/local/cargo/bin:$PATH KCLONE_NATIVE=1
WORKDIR /src
COPY pyproject.toml setup.py MANIFEST.in constraints.txt README.md LICENSE ./
COPY native/Cargo.toml native/Cargo.lock native/
COPY native/src native/src
COPY kclone kclone
# For AWS: --build-arg EXTRAS='[msk,glue,s3]'
ARG EXTRAS=""
RUN python -m venv /opt/kclone && /opt/kclone/bin/pip install --constraint constraints.txt ".${EXTRAS}"

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home kclone
COPY --from=build /opt/kclone /opt/kclone
ENV PATH=/opt/kclone/bin:$PATH
# A number, so that Kubernetes can check runAsNonRoot.
USER 10001
WORKDIR /home/kclone
ENTRYPOINT ["kclone"]
