version: v2
inputs:
  - directory: ..
    paths: [../wire]
plugins:
  - local: [go, tool, -modfile=../tools/go.mod, protoc-gen-go]
    out: ..
    opt: paths=source_relative
  - local: [go, tool, -modfile=../tools/go.mod, protoc-gen-go-grpc]
    out: ..
    opt: paths=source_relative
