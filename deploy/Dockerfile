# From the repository's root: docker build -f deploy/Dockerfile -t cutset:0.2.0 .
FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/cutset \
    && /opt/cutset/bin/pip install --no-cache-dir --constraint constraints.txt '.[h5ad,postgres,s3]'

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --user-group --create-home cutset \
    && install -d -o cutset -g cutset -m 700 /data /scratch /tls /var/cache/cutset
COPY --from=build /opt/cutset /opt/cutset
# Kernels are cached for one model of processor. "generic" makes them serve on every host.
ENV PATH=/opt/cutset/bin:$PATH \
    NUMBA_CPU_NAME=generic \
    CUTSET_CACHE_DIR=/var/cache/cutset \
    CUTSET_DATA=/data \
    CUTSET_SCRATCH=/scratch
USER 10001:10001
WORKDIR /data
# The cache must stay writable: kernels are neither loaded from nor kept in one that is not.
RUN cutset compile
EXPOSE 8000
ENTRYPOINT ["cutset"]
# It refuses to start on this address without a token.
CMD ["serve", "--host", "0.0.0.0"]
