FROM python:3.12-slim-bookworm AS build

WORKDIR /source
RUN python -m venv /opt/hinsight

# The dependencies come first, so that a change of code does not install them again.
COPY pyproject.toml constraints.txt ./
RUN python -c "import tomllib; project = tomllib.load(open('pyproject.toml', 'rb'))['project']; \
    print(*project['dependencies'], *project['optional-dependencies']['dask'], sep='\n')" > requirements.txt \
    && /opt/hinsight/bin/pip install --no-cache-dir --constraint constraints.txt --requirement requirements.txt
COPY . .
RUN /opt/hinsight/bin/pip install --no-cache-dir --no-deps .


FROM python:3.12-slim-bookworm

RUN useradd --uid 10001 --create-home hinsight \
    && install -d -o hinsight -g hinsight /var/lib/hinsight /var/cache/hinsight
COPY --from=build /opt/hinsight /opt/hinsight

ENV PATH=/opt/hinsight/bin:$PATH \
    HINSIGHT_HOST=0.0.0.0 \
    HINSIGHT_PORT=8000 \
    HINSIGHT_DATA_DIR=/var/lib/hinsight \
    NUMBA_CACHE_DIR=/var/cache/hinsight
USER 10001

# Compile the kernels now, so that containers start quickly.
RUN python -c "from hinsight.serving.warmup import warm_up; warm_up()"

VOLUME /var/lib/hinsight
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=180s \
    CMD ["python", "-c", "import os, urllib.request as web; web.build_opener(web.ProxyHandler({})).open('http://127.0.0.1:%s/health/ready' % os.environ['HINSIGHT_PORT'])"]
ENTRYPOINT ["hinsight"]
CMD ["serve"]
