# seqtide's image with Ray. From the repository's root:
#   docker build -t seqtide . && docker build -t seqtide-ray -f deploy/kuberay/Dockerfile .
FROM seqtide
USER root
COPY requirements.txt /tmp/requirements.txt
RUN pip --python /opt/seqtide/venv/bin/python install --no-cache-dir --constraint /tmp/requirements.txt ray \
 && rm /tmp/requirements.txt
# `ray` starts as `seqtide` does, so that its actors find the compiled kernels.
RUN sed 's|bin/seqtide"|bin/ray"|' /opt/seqtide/start > /opt/seqtide/start-ray \
 && chmod +x /opt/seqtide/start-ray \
 && ln -s /opt/seqtide/start-ray /usr/local/bin/ray
USER 10001
