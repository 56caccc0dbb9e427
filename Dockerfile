# The base needs Go, make, a shell and the CA certificates.
ARG BASE=golang:1.26
FROM $BASE AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN make build && mkdir -p /empty/data

FROM scratch
LABEL org.opencontainers.image.title="Pinot Guard" \
      org.opencontainers.image.description="A Prometheus exporter and a remediator for Apache Pinot's real-time ingestion" \
      org.opencontainers.image.licenses="Apache-2.0" \
      org.opencontainers.image.version="1.0.0"
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/bin/pinot-exporter /src/bin/pinot-remediator /bin/
# The remediator keeps its journal in /var/lib/pinot-guard/data. Mount a volume there.
COPY --from=build --chown=65534:65534 /empty /var/lib/pinot-guard
WORKDIR /var/lib/pinot-guard
ENV PATH=/bin
USER 65534:65534
EXPOSE 9780 9781
CMD ["pinot-exporter", "--help"]
