openapi: 3.0.3
info:
  title: Tartan
  version: "1"
  description: >-
    A table is a sorted map from row key, family, qualifier and timestamp to bytes. A body is JSON whatever its
    Content-Type. Names, keys and qualifiers in a URL are percent-encoded, and may hold any bytes. Unknown fields and
    parameters are refused. On a server with tokens, x-scope is the scope that a call needs.
  license: {name: Apache-2.0}
security: [{}, {token: []}]
paths:
  /v1/tables:
    get:
      operationId: listTables
      summary: List the tables by name
      x-scope: read
      responses:
        "200":
          description: The tables
          content:
            application/json:
              schema:
                type: object
                required: [tables]
                properties:
                  tables: {type: array, items: {$ref: "#/components/schemas/Table"}}
        default: &error {$ref: "#/components/responses/Error"}
  /v1/tables/{table}:
    parameters: [&table {$ref: "#/components/parameters/table"}]
    get:
      operationId: getTable
      summary: Describe a table
      x-scope: read
      responses: &tableReply {"200": {$ref: "#/components/responses/Table"}, default: *error}
    put:
      operationId: createTable
      summary: Create a table
      description: Succeeds if the table exists just as described, and is 409 if it exists otherwise.
      x-scope: admin
      parameters: [&encoding {$ref: "#/components/parameters/encoding"}]
      requestBody: &tableBody
        content: {application/json: {schema: {$ref: "#/components/schemas/Table"}}}
      responses: *tableReply
    patch:
      operationId: alterTable
      summary: Add or change several families, or the protection, all or none
      x-scope: admin
      requestBody: *tableBody
      responses: *tableReply
    delete:
      operationId: dropTable
      summary: Drop a table with its rows; one with a history is kept for that long
      x-scope: admin
      parameters:
        - {name: purge, in: query, schema: {type: boolean}, description: "Keep nothing. With no such table, purge the dropped ones of this name"}
      responses: &done {"204": {description: Done}, default: *error}
  /v1/tables/{table}/clone:
    parameters: [*table]
    post:
      operationId: cloneTable
      summary: Make a new table with the rows that this one has at one instant
      x-scope: admin
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [to]
              properties:
                to: {type: string}
                at: {type: string, description: "An instant within the table's history: RFC 3339, or a duration ago such as 90m"}
      responses: *tableReply
  /v1/tables/{table}/rename:
    parameters: [*table]
    post:
      operationId: renameTable
      summary: Give a table another name
      x-scope: admin
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [to], properties: {to: {type: string}}}}}
      responses: *tableReply
  /v1/tables/{table}/undrop:
    parameters: [*table]
    post: {operationId: undropTable, summary: "Bring back a dropped table, within its history", x-scope: admin, responses: *tableReply}
  /v1/dropped-tables:
    get:
      operationId: listDroppedTables
      summary: List the tables that can be undropped
      x-scope: read
      responses:
        "200":
          description: The last to be dropped comes first
          content:
            application/json:
              schema:
                type: object
                properties:
                  tables:
                    type: array
                    items:
                      type: object
                      properties:
                        name: {type: string}
                        kept_as: {type: string, description: "A name by which it can be read, renamed, undropped or purged"}
                        dropped_at: {type: string, format: date-time}
                        kept_until: {type: string, format: date-time}
        default: *error
  /v1/tables/{table}/families/{family}:
    parameters: [*table, &family {$ref: "#/components/parameters/family"}]
    put:
      operationId: putFamily
      summary: Add a family, or change the options that the body names
      x-scope: admin
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/Family"}}}
      responses: *tableReply
    delete:
      operationId: dropFamily
      summary: Drop a family with its cells
      x-scope: admin
      responses: *tableReply
  /v1/tables/{table}/rows:
    parameters: [*table]
    get:
      operationId: scanRows
      summary: Read rows in order of key
      description: >-
        Returns a page, or with "Accept: application/x-ndjson" every row, one a line. A failure after the reply has begun
        adds an error as the last line and cuts the connection.
      x-scope: read
      parameters:
        - &prefix {$ref: "#/components/parameters/prefix"}
        - &start {$ref: "#/components/parameters/start"}
        - &end {$ref: "#/components/parameters/end"}
        - {name: key, in: query, description: Only these keys, schema: {type: array, items: {type: string}}}
        - &limit {$ref: "#/components/parameters/limit"}
        - &reverse {$ref: "#/components/parameters/reverse"}
        - &columns {$ref: "#/components/parameters/columns"}
        - &versions {$ref: "#/components/parameters/versions"}
        - {name: column_limit, in: query, description: The most columns of each row, schema: {type: integer, minimum: 1}}
        - name: where
          in: query
          description: Only the rows that meet this condition, which sees the whole row
          content: {application/json: {schema: &condition {$ref: "#/components/schemas/Condition"}}}
        - &cursor {$ref: "#/components/parameters/cursor"}
        - *encoding
      responses:
        "200":
          description: The rows
          content:
            application/json:
              schema:
                type: object
                required: [rows]
                properties:
                  rows: {type: array, items: &row {$ref: "#/components/schemas/Row"}}
                  next: &next {type: string, description: The cursor of the next page; absent on the last}
            application/x-ndjson: {schema: *row}
        default: *error
    post:
      operationId: loadRows
      summary: Write a stream of rows, one a line
      description: A bad line stops the load there. The error gives its number and the count of rows written.
      x-scope: write
      parameters: [*encoding]
      requestBody:
        required: true
        content: {application/x-ndjson: {schema: *row}}
      responses:
        "200":
          description: Every row is written
          content:
            application/json:
              schema: {type: object, required: [written], properties: {written: {type: integer}}}
        default: *error
    delete:
      operationId: deleteRows
      summary: Delete a range of rows, atomically in each region
      description: At least one bound is needed.
      x-scope: admin
      parameters: [*prefix, *start, *end, *encoding]
      responses: *done
  /v1/tables/{table}/changes:
    parameters: [*table]
    get:
      operationId: watchChanges
      summary: Stream the changes to a table that has a history
      description: >-
        One change a line, or with "Accept: text/event-stream" one an event, whose id is its cursor. A Last-Event-ID header
        overrides cursor, since and copy. With none of those the stream starts now. A start that is too old is 409.
      x-scope: read
      parameters:
        - *prefix
        - *start
        - *end
        - {name: cursor, in: query, description: Goes on after the change that had it, schema: {type: string}}
        - {name: since, in: query, description: "RFC 3339, a duration ago, or microseconds", schema: {type: string}}
        - {name: copy, in: query, description: Starts with every row as it is, schema: {type: boolean}}
        - {name: until, in: query, description: "A time as for since, or now; the stream ends there", schema: {type: string}}
        - *encoding
      responses:
        "200":
          description: The changes
          content:
            application/x-ndjson:
              schema:
                type: object
                required: [cursor]
                properties:
                  key: {$ref: "#/components/schemas/Bytes"}
                  timestamp: {type: integer, format: int64, description: "When it was made; alone, how far the stream has come"}
                  mutations: {type: array, items: {type: object}, description: "set, delete, delete_row, delete_columns or delete_versions"}
                  deleted: {type: object, description: The start and any end of a range of rows that was deleted}
                  dropped: {type: object, description: The families that were dropped from the rows between start and any end}
                  copy: {type: boolean, description: The row is part of the copy}
                  copied: {type: boolean, description: The copy is complete}
                  cursor: {type: string}
            text/event-stream: {schema: {type: string}}
        default: *error
  /v1/tables/{table}/rows/{key}:
    parameters: [*table, &key {$ref: "#/components/parameters/key"}]
    get:
      operationId: getRow
      summary: Read a row
      x-scope: read
      parameters: [*columns, *versions, *encoding]
      responses:
        "200":
          description: The row
          headers:
            ETag:
              description: A write to the row with this in If-Match gets 412 if the columns that were read have changed
              schema: {type: string}
          content: {application/json: {schema: *row}}
        "304": {description: The row still has the ETag in If-None-Match}
        default: *error
    put:
      operationId: putRow
      summary: Set columns of a row, and keep the others
      x-scope: write
      parameters:
        - {name: timestamp, in: query, description: In place of the server's time, schema: &timestamp {$ref: "#/components/schemas/Timestamp"}}
        - *encoding
      requestBody:
        required: true
        content: {application/json: {schema: &cells {$ref: "#/components/schemas/Cells"}}}
      responses: *done
    post:
      operationId: mutateRow
      summary: Apply mutations to a row, all or none, perhaps under a condition
      x-scope: write
      parameters: [*encoding]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Write"}}}
      responses:
        "200":
          description: Whether the condition held, and the cells that were incremented or appended to
          content:
            application/json:
              schema: {type: object, required: [matched, cells], properties: {matched: {type: boolean}, cells: *cells}}
        default: *error
    delete:
      operationId: deleteRow
      summary: Delete a row, or some of its families, columns or versions
      x-scope: write
      parameters:
        - *columns
        - {name: timestamp, in: query, description: Only this version of each listed column, schema: *timestamp}
        - *encoding
      responses: *done
  /v1/tables/{table}/rows/{key}/{family}:
    parameters: [*table, *key, *family]
    get:
      operationId: pageColumns
      summary: Read a page of one family's columns in a wide row
      x-scope: read
      parameters: [*prefix, *start, *end, *limit, *reverse, *cursor, *encoding]
      responses:
        "200":
          description: The newest version of each column
          content:
            application/json:
              schema:
                type: object
                required: [columns]
                properties:
                  columns:
                    type: array
                    items:
                      type: object
                      required: [name, timestamp, value]
                      properties: {name: {type: string}, timestamp: *timestamp, value: &bytes {$ref: "#/components/schemas/Bytes"}}
                  next: *next
        default: *error
    delete:
      operationId: deleteColumns
      summary: Delete a range of one family's columns, at the cost of deleting one
      x-scope: write
      parameters: [*prefix, *start, *end, *encoding]
      responses: *done
  /v1/query:
    post:
      operationId: query
      summary: Run a SQL query
      x-scope: read
      parameters:
        - *encoding
        - name: inline_errors
          in: query
          description: After a failure within a long reply, end the body with the error's line, and do not cut the connection
          schema: {type: boolean}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [sql]
              properties:
                sql: {type: string}
                params: {type: array, items: &field {$ref: "#/components/schemas/Field"}}
      responses:
        "200": {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/Result"}}}}
        default: *error
  /v1/tables/{table}/flush:
    parameters: [*table]
    post: {operationId: flush, summary: Write recent changes to SSTables, x-scope: admin, responses: *done}
  /v1/tables/{table}/compact:
    parameters: [*table]
    post: {operationId: compact, summary: Rewrite each family under its current options, x-scope: admin, responses: *done}
  /v1/tables/{table}/check:
    parameters: [*table]
    post: {operationId: checkReplicas, summary: Compare the replicas of each region, x-scope: admin, responses: *done}
  /v1/tables/{table}/rewind-clock:
    parameters: [*table]
    post: {operationId: rewindClock, summary: Undo a wrong clock that a table has followed into the future, x-scope: admin, responses: *done}
  /v1/tables/{table}/split:
    parameters: [*table]
    post:
      operationId: split
      summary: Start a region at a key
      x-scope: admin
      parameters: [*encoding]
      requestBody: &key
        required: true
        content: {application/json: {schema: {type: object, required: [key], properties: {key: *bytes}}}}
      responses: *done
  /v1/tables/{table}/merge:
    parameters: [*table]
    post:
      operationId: merge
      summary: Join the region that starts at a key to the one before
      x-scope: admin
      parameters: [*encoding]
      requestBody: *key
      responses: *done
  /v1/tables/{table}/columns:
    parameters: [*table]
    get:
      operationId: listColumns
      summary: List a table's columns with their SQL types, and learn those that are not yet known
      x-scope: read
      responses:
        "200":
          description: The columns, by family and name
          content:
            application/json:
              schema:
                type: object
                required: [columns]
                properties:
                  columns: {type: array, items: {$ref: "#/components/schemas/Column"}}
        default: *error
  /v1/tables/{table}/usage:
    parameters: [*table]
    get:
      operationId: getUsage
      summary: Report the size and encodings of each family and column
      x-scope: read
      parameters: [*encoding]
      responses:
        "200": {description: The sizes, content: {application/json: {schema: {$ref: "#/components/schemas/Usage"}}}}
        default: *error
  /v1/tables/{table}/regions:
    parameters: [*table]
    get:
      operationId: listRegions
      summary: List a table's regions in order of key
      x-scope: read
      parameters: [*encoding]
      responses:
        "200":
          description: The regions
          content:
            application/json:
              schema:
                type: object
                required: [regions]
                properties:
                  regions: {type: array, items: {$ref: "#/components/schemas/Region"}}
        default: *error
  /v1/cluster:
    get:
      operationId: getCluster
      summary: List the nodes
      x-scope: read
      responses:
        "200":
          description: The nodes
          content:
            application/json:
              schema:
                type: object
                required: [nodes]
                properties:
                  nodes: {type: array, items: {$ref: "#/components/schemas/Node"}}
        default: *error
  /v1/cluster/settings:
    get:
      operationId: getClusterSettings
      summary: Show the cluster's id, version and settings
      x-scope: read
      responses: &clusterSettings
        "200":
          description: The cluster
          content:
            application/json:
              schema:
                type: object
                required: [id, version, replicas, dead_after]
                properties:
                  id: {type: string}
                  version: {type: integer}
                  replicas: &replicas {type: integer, minimum: 1, description: Copies of each region; odd}
                  dead_after: &deadAfter {type: string, example: 5m, description: When a silent node's replicas are rebuilt elsewhere}
        default: *error
    patch:
      operationId: alterClusterSettings
      summary: Change the settings that are given
      x-scope: admin
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, properties: {replicas: *replicas, dead_after: *deadAfter}}}}
      responses: *clusterSettings
  /v1/cluster/health:
    get:
      operationId: getClusterHealth
      summary: Count each table's regions by state, from what this node has heard; needs no quorum
      x-scope: read
      responses:
        "200":
          description: The counts, with the worst state of any region and the state of the catalog
          content:
            application/json:
              schema:
                type: object
                required: [state, catalog, tables]
                properties:
                  state: &healthState {type: string, enum: [healthy, under_replicated, unavailable]}
                  catalog: *healthState
                  tables:
                    type: array
                    items:
                      type: object
                      required: [name, healthy, under_replicated, unavailable, bytes]
                      properties:
                        name: {type: string}
                        healthy: {type: integer}
                        under_replicated: {type: integer}
                        unavailable: {type: integer}
                        bytes: {type: integer}
        default: *error
  /v1/queries:
    get:
      operationId: listQueries
      summary: List the queries that are running on any node, the oldest first
      description: An admin token with no limit on its tables sees them all. Any other sees those of the tokens with its own name.
      x-scope: read
      responses:
        "200":
          description: The queries
          content:
            application/json:
              schema:
                type: object
                required: [queries]
                properties:
                  queries:
                    type: array
                    items:
                      type: object
                      required: [id, node, sql, seconds, rows]
                      properties:
                        id: {type: string}
                        node: {type: string}
                        token: {type: string, description: The token's name}
                        from: {type: string, description: The client's address}
                        api: {type: string}
                        sql: {type: string, description: Its first 4 KiB}
                        seconds: {type: number}
                        rows: {type: integer, description: Of the result so far}
        default: *error
  /v1/queries/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    delete:
      operationId: killQuery
      summary: Make a query that the token can list fail as canceled
      x-scope: read
      responses:
        "204": {description: Killed}
        default: *error
  /v1/cluster/nodes/{node}:
    parameters: [{name: node, in: path, required: true, schema: {type: string}}]
    delete: {operationId: removeNode, summary: Move every replica off a node and bar it, x-scope: admin, responses: *done}
  /healthz:
    get:
      operationId: health
      summary: Answer while the process runs
      x-scope: public
      responses: &ok {"200": {description: Success}, default: *error}
  /readyz:
    get: {operationId: readiness, summary: Answer 200 once requests can be served, x-scope: public, responses: *ok}
  /metrics:
    get: {operationId: metrics, summary: Metrics for Prometheus, x-scope: read, responses: *ok}
  /openapi.json:
    get: {operationId: openAPI, summary: This document, x-scope: public, responses: *ok}
  /:
    get: {operationId: console, summary: The console, x-scope: public, responses: *ok}
  /console/{file}:
    parameters: [{name: file, in: path, required: true, schema: {type: string}}]
    get: {operationId: consoleFile, summary: A script or style of the console, x-scope: public, responses: *ok}
  /debug/pprof/{profile}:
    parameters: [{name: profile, in: path, required: true, schema: {type: string}}]
    get: {operationId: profile, summary: A Go profile; only with --profiling, x-scope: admin, responses: *ok}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    table: {name: table, in: path, required: true, schema: {type: string}}
    key: {name: key, in: path, required: true, schema: {type: string}}
    family: {name: family, in: path, required: true, schema: {type: string}}
    prefix: {name: prefix, in: query, schema: {type: string}}
    start: {name: start, in: query, description: "The inclusive lower bound, also in reverse", schema: {type: string}}
    end: {name: end, in: query, description: "The exclusive upper bound, also in reverse", schema: {type: string}}
    limit: {name: limit, in: query, description: The most items; 1000 for a page if absent, schema: {type: integer, minimum: 1}}
    reverse: {name: reverse, in: query, schema: {type: boolean}}
    cursor: {name: cursor, in: query, description: The "next" of the page before; keep the same bounds, schema: {type: string}}
    columns:
      name: columns
      in: query
      description: Families and columns, such as "info,orders:2027-01-02". A backslash escapes a comma.
      schema: {type: string}
    versions:
      name: versions
      in: query
      description: A number or "all". Each value is then a list of versions, newest first.
      schema: {type: string, pattern: "^([0-9]+|all)$"}
    encoding:
      name: encoding
      in: query
      description: Puts every key, qualifier and value in the body and the reply in base64.
      schema: {type: string, enum: [base64]}
  responses:
    Table: {description: The table, content: {application/json: {schema: {$ref: "#/components/schemas/Table"}}}}
    Error: {description: A failure, content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}}
  schemas:
    Timestamp: {type: integer, format: int64, minimum: 0, description: Microseconds since 1970}
    Bytes:
      description: A number or boolean is stored as the text that it was written with, and comes back as a string.
      anyOf: &scalars
        - {type: string}
        - {type: number}
        - {type: boolean}
        - {type: object, required: [base64], additionalProperties: false, properties: {base64: {type: string}}}
    Field: {nullable: true, anyOf: *scalars}
    Cells:
      description: Values by family and qualifier
      type: object
      additionalProperties:
        type: object
        additionalProperties:
          anyOf:
            - *bytes
            - type: array
              items: {type: object, required: [timestamp, value], properties: {timestamp: *timestamp, value: *bytes}}
    Row: {type: object, required: [key, cells], properties: {key: *bytes, cells: *cells}}
    Condition:
      description: One of all, any and not, or else a column with tests of its newest value. A number is compared as a number.
      type: object
      additionalProperties: false
      properties:
        all: {type: array, minItems: 1, items: *condition}
        any: {type: array, minItems: 1, items: *condition}
        not: *condition
        column: {type: string, description: "family:qualifier"}
        exists: {type: boolean}
        equals: *bytes
        prefix: *bytes
        less_than: *bytes
        at_most: *bytes
        at_least: *bytes
        greater_than: *bytes
    Write:
      type: object
      additionalProperties: false
      properties:
        if: *condition
        then: &branch {type: array, items: {$ref: "#/components/schemas/Mutation"}}
        else: *branch
        token: {type: string, description: For 15 minutes a write to this row with the same token only repeats the reply}
    Mutation:
      description: One of set, delete, increment, append and accumulate names a column as family:qualifier.
      type: object
      additionalProperties: false
      properties:
        set: {type: string, description: "Needs value, and takes timestamp"}
        delete: {type: string, description: "Takes timestamp, or names a whole family"}
        increment: {type: string, description: Takes by}
        append: {type: string, description: Needs value}
        accumulate: {type: string, description: "In an aggregate family; needs timestamp, and takes by"}
        value: *bytes
        by: {type: integer, format: int64, default: 1}
        timestamp: *timestamp
    Table:
      type: object
      additionalProperties: false
      properties:
        name: {type: string}
        families: {type: object, additionalProperties: {$ref: "#/components/schemas/Family"}}
        protected: {type: boolean, description: "Refuses dropping the table or a family, deleting a range of rows, and a rule that keeps less"}
        history: {type: string, description: "How long the table keeps its changes, such as 24h; 0 is not at all"}
        history_bytes: {type: integer, description: "In a reply, what those changes take on disk"}
        milliseconds: {type: boolean, description: Keeps timestamps to whole milliseconds}
        splits: {type: array, items: *bytes, writeOnly: true, description: Keys at which the first regions start}
        unfinished: {type: string, description: "In a reply, why the rows cannot be used yet"}
        cloned_at: {type: string, format: date-time, description: "In the reply to a clone, the instant that it has"}
        added_families: {type: array, items: {type: string}, description: "In the reply to a change, the families that it made"}
    Family:
      type: object
      additionalProperties: false
      properties:
        layout: {type: string, enum: [auto, row, column, both], default: auto}
        compression: {type: string, enum: [fast, high, none]}
        max_versions: &maxVersions {type: integer, minimum: 0, description: 0 keeps every version}
        ttl: &ttl {type: string, example: 720h, description: '"0" keeps versions of any age'}
        rule: &rule {$ref: "#/components/schemas/Rule"}
        aggregate: {type: string, enum: [sum, min, max]}
        bitmap_indexes: &names {type: array, items: {type: string}}
        projections:
          type: array
          items: {type: object, required: [order_by], properties: {order_by: *names, columns: *names}}
        columns:
          description: Declared types, by qualifier. A request changes only the columns that it names, and "auto" undeclares one.
          type: object
          additionalProperties: {type: string, enum: [text, bytes, integer, decimal, float, boolean, date, timestamp, json, counter, auto]}
        disk_bytes: {type: integer, readOnly: true, description: Absent while a region cannot be asked}
        chosen_layouts:
          description: What the regions of an auto family have chosen, the commonest first
          type: array
          readOnly: true
          items: {type: object, properties: {layout: {type: string}, reason: {type: string}, regions: {type: integer}}}
        suggestions:
          description: Projections that would serve look-ups which now scan the family
          type: array
          readOnly: true
          items:
            type: object
            properties: {column: {type: string}, carried: *names, lookups: {type: integer}, rows_scanned: {type: integer}}
    Rule:
      description: Hides a version when any part says so. In a request it replaces the whole rule.
      type: object
      properties:
        max_versions: *maxVersions
        ttl: *ttl
        any_of: {type: array, items: *rule}
        all_of: {type: array, items: *rule}
    Column:
      type: object
      required: [family, name, type, declared]
      properties:
        family: {type: string}
        name: {type: string}
        type: {type: string, enum: [text, bytes, integer, decimal, float, boolean, date, timestamp, json, counter]}
        declared: {type: boolean, description: False for a type that was learned}
    Result:
      type: object
      required: [columns, rows, stats]
      properties:
        columns: *names
        types: {type: array, items: {type: string}, description: "The SQL type of each column: one that a Column has, or interval"}
        rows: {type: array, items: {type: array, items: *field}}
        stats:
          type: object
          properties:
            bytes_read: &count {type: integer, format: int64}
            blocks_read: *count
            blocks_skipped: *count
            rows_scanned: *count
            rows_merged: *count
            indexes: *names
            warnings: {type: array, items: {type: string}, description: The learned types that the query has changed}
    Usage:
      type: object
      required: [families]
      properties:
        families:
          type: object
          additionalProperties:
            type: object
            properties:
              disk_bytes: *count
              raw_bytes: *count
              files: *count
              columns:
                type: array
                items: {type: object, properties: {name: *bytes, disk_bytes: *count, raw_bytes: *count, encodings: *names}}
    Region:
      type: object
      required: [id, start, end, leader, replicas, state]
      properties:
        id: *count
        start: *bytes
        end: *bytes
        leader: {type: string}
        replicas: *names
        bytes: *count
        state: {type: string, enum: [healthy, under_replicated, unavailable]}
        reads_per_second: {type: number}
        writes_per_second: {type: number}
        hot_keys: {type: array, items: {type: object, required: [key, per_second], properties: {key: *bytes, per_second: {type: number}}}}
    Node:
      type: object
      required: [id, http, grpc, state]
      properties:
        id: {type: string}
        http: {type: string}
        grpc: {type: string}
        gossip: {type: string}
        zone: {type: string}
        state: {type: string, enum: [alive, disk_full, draining, dead]}
        regions: *count
        leaders: *count
        bytes: *count
        version: {type: integer, description: The newest cluster version that the node supports}
        cluster: {type: string, description: The id of its cluster}
    Error:
      type: object
      required: [error]
      properties:
        error:
          type: object
          required: [code, message]
          properties:
            code:
              type: string
              enum: [invalid_argument, unauthenticated, permission_denied, not_found, method_not_allowed, already_exists,
                failed_precondition, precondition_failed, too_large, busy, canceled, internal, corrupt, unavailable, outcome_unknown,
                deadline_exceeded, disk_full]
            message: {type: string}
            line: {type: integer, description: Where a load stopped}
        written: {type: integer, description: The rows that a load wrote}
