# From the repository's root: docker build -f docker/Dockerfile -t kclone .
FROM python:3.11-slim AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY kclone kclone
# For Amazon MSK: --build-arg EXTRAS='[msk]'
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
