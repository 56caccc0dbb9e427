FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=unknown
RUN make build VERSION="$VERSION" && mkdir -p /empty/data

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/bin/pinot-exporter /src/bin/pinot-remediator /bin/
# The remediator keeps its journal in /var/lib/pinot-guard/data. Mount a volume there.
COPY --from=build --chown=65534:65534 /empty /var/lib/pinot-guard
WORKDIR /var/lib/pinot-guard
ENV PATH=/bin
USER 65534:65534
EXPOSE 9780 9781
CMD ["pinot-exporter", "--help"]
