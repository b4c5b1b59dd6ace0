# Runs the image of a bento:
#
#   bentoml containerize "$(flexemble build houses)" --image-tag houses:latest
#   FLEXEMBLE_TOKEN=... docker compose --file serving/compose.yaml up
services:
  model:
    image: ${IMAGE:-houses:latest}
    environment:
      FLEXEMBLE_TOKEN: ${FLEXEMBLE_TOKEN:?Set it to a secret, which clients send as a bearer token.}
      FLEXEMBLE_WORKERS: ${FLEXEMBLE_WORKERS:-2}
    # The token travels in clear, so other machines should come through a proxy that ends TLS.
    ports:
      - 127.0.0.1:3000:3000
    healthcheck:
      test:
        - CMD
        - python3
        - -c
        - import urllib.request; urllib.request.urlopen('http://127.0.0.1:3000/readyz')
      interval: 10s
      start_period: 30s
    restart: unless-stopped
