FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /tartan ./cmd/tartan && mkdir -p /image/data /image/tmp

FROM scratch
COPY --from=build /tartan /tartan
COPY --from=build --chown=65532:65532 /image/ /
USER 65532:65532
ENV TARTAN_HTTP=:8480 TARTAN_GRPC=:8086
VOLUME /data
EXPOSE 8480 8086
ENTRYPOINT ["/tartan"]
CMD ["serve", "--data", "/data"]
