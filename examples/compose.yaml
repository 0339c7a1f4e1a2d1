# TensorFlow Serving on a run folder. See docs/serving.md.
#
#   keras-copy serve RUN --write-config RUN/tf-serving
#   RUN=$PWD/RUN docker compose -f examples/compose.yaml up
services:
  copy:
    image: tensorflow/serving:2.20.0
    platform: linux/amd64  # The image has no ARM build, so Apple silicon emulates this one.
    command:
      - --model_config_file=/config/models.config
      - --allow_version_labels_for_unavailable_models=true
      - --enable_batching=true
      - --batching_parameters_file=/config/batching.config
    ports:
      - 127.0.0.1:8500:8500
      - 127.0.0.1:8501:8501
    volumes:
      - type: bind
        source: ${RUN:?set RUN to the absolute path of a run folder}/serving
        target: /models/copy
        read_only: true
      - type: bind
        source: ${RUN}/tf-serving
        target: /config
        read_only: true
    restart: unless-stopped
