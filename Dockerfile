FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
# uv brings uvx, which starts many MCP servers.
RUN python -m venv /opt/planroom \
    && /opt/planroom/bin/pip install --no-cache-dir --prefer-binary ".[analysis,cluster]" uv

FROM python:3.11-slim
# bubblewrap is a sandbox for the analysis tool, and Tesseract reads scans.
RUN apt-get update && apt-get install -y --no-install-recommends bubblewrap tesseract-ocr \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --create-home --uid 1000 planroom && install -d -o planroom -m 700 /data
COPY --from=build /opt/planroom /opt/planroom
ENV PATH=/opt/planroom/bin:$PATH PLANROOM_DATA_DIR=/data PYTHONUNBUFFERED=1
USER planroom
WORKDIR /data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["planroom"]
CMD ["serve", "--host", "0.0.0.0", "--no-browser"]
