FROM debian:bookworm-slim

# EGL serves the egl renderer and overlays with a body: through Mesa, or through the driver that NVIDIA's runtime adds.
# The versions are not pinned, since Debian drops those that it has superseded.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        ca-certificates python3 python3-venv libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri libxrender1 \
    && rm -rf /var/lib/apt/lists/* \
    && echo '{"file_format_version": "1.0.0", "ICD": {"library_path": "libEGL_nvidia.so.0"}}' > /etc/nvidia-egl.json \
    && useradd --uid 10001 --create-home limbwise \
    && install --directory --owner limbwise --mode 700 /data /keys

ENV PATH=/opt/limbwise/bin:$PATH \
    LIMBWISE_MODEL_DIR=/opt/limbwise/weights \
    LIMBWISE_DATA_DIR=/data \
    NUMBA_CACHE_DIR=/data/kernels

COPY . /usr/src/limbwise
RUN python3 -m venv /opt/limbwise \
    && pip install --no-cache-dir --constraint /usr/src/limbwise/constraints.txt '/usr/src/limbwise[cluster]' \
    && python -c 'from limbwise.detection import weights; weights.weights(weights.DETECTOR)'

USER 10001
WORKDIR /data
EXPOSE 8000
ENTRYPOINT ["limbwise"]
CMD ["serve", "--host", "0.0.0.0"]
