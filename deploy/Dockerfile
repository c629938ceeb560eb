# From the repository's root: docker build -f deploy/Dockerfile -t ymem .
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo install --locked --path . --root /out --config profile.release.package.office_oxide.opt-level=3

FROM debian:bookworm-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates fonts-noto-cjk tesseract-ocr tesseract-ocr-chi-sim \
 && rm -rf /var/lib/apt/lists/*
COPY --from=build /out/bin/ /usr/local/bin/
# Open like /tmp, so that any user given to the container can make its private folder there.
RUN install -d -m 1777 /var/lib/ymem
ENV YMEM_CONFIG=/var/lib/ymem/state/config.json HF_HOME=/var/lib/ymem/state/models
USER 1000:1000
VOLUME /var/lib/ymem
EXPOSE 7083
CMD ["ymem", "serve", "--host", "0.0.0.0"]
