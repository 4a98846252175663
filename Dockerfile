# Targets: `cpu` (the default) and `gpu`.
FROM python:3.11-slim AS source
RUN python -m venv /opt/rhyme
ENV PATH=/opt/rhyme/bin:$PATH PIP_NO_CACHE_DIR=1 UV_NO_CACHE=1
WORKDIR /source
COPY . .

FROM source AS install-cpu
# uv knows where torch's small, CPU-only build is published.
RUN pip install uv==0.14.0 \
 && uv pip install --python /opt/rhyme --torch-backend cpu --compile-bytecode --constraints constraints.txt .

FROM source AS install-gpu
RUN pip install --constraint constraints.txt .
# Both packages provide `faiss`, and pip would let them overwrite each other.
RUN pip uninstall --yes faiss-cpu && pip install --constraint constraints.txt faiss-gpu==1.15.1

FROM install-cpu AS weights
RUN hf download timm/resnet18.a1_in1k model.safetensors --local-dir /opt/weights/resnet18.a1_in1k \
 && chmod -R a+rX /opt/weights

FROM python:3.11-slim AS runtime
RUN useradd --create-home --uid 1000 rhyme && install -d -o rhyme -g rhyme /data /cache
COPY --from=weights /opt/weights /opt/weights
ENV PATH=/opt/rhyme/bin:$PATH RHYME_WEIGHTS_DIR=/opt/weights RHYME_DATA_DIR=/data NUMBA_CACHE_DIR=/cache
USER rhyme
WORKDIR /data
EXPOSE 8000
CMD ["rhyme", "serve", "--host", "0.0.0.0"]

FROM runtime AS gpu
COPY --from=install-gpu /opt/rhyme /opt/rhyme
ENV RHYME_DEVICE=cuda

FROM runtime AS cpu
COPY --from=install-cpu /opt/rhyme /opt/rhyme
