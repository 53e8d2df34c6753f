FROM python:3.11.13-slim-bookworm AS base

FROM base AS build
WORKDIR /source
COPY pyproject.toml requirements.txt README.md ./
COPY service service
COPY deploy/image/start /opt/seqtide/start
RUN python -m venv --without-pip /opt/seqtide/venv \
 && pip --python /opt/seqtide/venv/bin/python install --no-cache-dir --constraint requirements.txt .
# Once for any CPU, and once for those with AVX2 if the build machine is one.
RUN export NUMBA_CACHE_DIR=/opt/seqtide/kernels \
 && NUMBA_CPU_NAME=generic /opt/seqtide/start compile \
 && /opt/seqtide/start compile

FROM base
COPY --from=build /opt/seqtide /opt/seqtide
RUN ln -s /opt/seqtide/start /usr/local/bin/seqtide \
 && useradd --uid 10001 --no-create-home --home-dir /tmp seqtide
USER 10001
EXPOSE 6066
ENTRYPOINT ["seqtide"]
CMD ["worker"]
