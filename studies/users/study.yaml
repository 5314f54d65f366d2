name: users
description: What does a small SQLite service cost in size, start-up and memory, in Go and in Kotlin?
rounds: 6
judge: [throughput, latency_p95, rss_peak]

env:
  DB: ${SCRATCH}/users.db

subjects:
  go:
    description: net/http, database/sql and go-sqlite3
    needs: [go, cc]
    dir: go
    fetch: go mod download
    build: CGO_ENABLED=1 go build -trimpath -o users .
    artifact: users
    run: ./users
    ready: /ping

  jvm:
    description: http4k on Jetty, SQLDelight and HikariCP, as one jar
    needs: [jdk>=21, gradle]
    dir: kotlin
    fetch: gradle --quiet jar
    build: gradle --quiet --offline jar
    artifact: build/libs/users.jar
    run: java -Dorg.sqlite.tmpdir="$SCRATCH" -jar build/libs/users.jar
    ready: /ping

  jvm-512m:
    description: the same jar, with a heap of at most 512 MiB
    extends: jvm
    run: java -Xmx512M -Dorg.sqlite.tmpdir="$SCRATCH" -jar build/libs/users.jar

  native:
    description: the same jar, as a GraalVM native image
    extends: jvm
    needs: [native-image]
    build: >-
      gradle --quiet --offline jar &&
      native-image --no-fallback --enable-native-access=ALL-UNNAMED -jar build/libs/users.jar -o users
    build_timeout: 60m
    artifact: users
    run: ./users -XX:MaxRAM="$MEMORY" -Dorg.sqlite.tmpdir="$SCRATCH"

  upx:
    description: the native image, packed by UPX at level 7
    extends: native
    needs: [upx]
    package: '"$UPX_BIN" -q -7 users'

checks:
  - name: ping
    request: GET /ping
    expect: {status: 200, body: pong, headers: {Content-Type: text/plain}}
  - name: a name that was not added
    request: GET /?name=ada
    expect: {status: 404, body: unknown ada, headers: {Content-Type: text/plain}}
  - name: add
    request: GET /add?name=ada
    expect: {status: 200, body: added ada, headers: {Content-Type: text/plain}}
  - name: find
    request: GET /?name=ada
    expect: {status: 200, body: found ada, headers: {Content-Type: text/plain}}
  - name: add again
    request: GET /add?name=ada
    expect: {status: 500, body: duplicate ada}
  - name: case matters
    request: GET /?name=Ada
    expect: {status: 404, body: unknown Ada}
  - name: add trims the name
    request: GET /add?name=%20%09grace+hopper%20
    expect: {status: 200, body: added grace hopper}
  - name: find trims the name
    request: GET /?name=grace%20hopper++
    expect: {status: 200, body: found grace hopper}
  - name: add a name outside ASCII
    request: GET /add?name=Zo%C3%AB%F0%9F%98%80
    expect: {status: 200, body: added Zoë😀}
  - name: find a name outside ASCII
    request: GET /?name=Zo%C3%AB%F0%9F%98%80
    expect: {status: 200, body: found Zoë😀}
  - name: a name is never SQL
    request: GET /?name=x%27%20OR%20%271%27%3D%271
    expect: {status: 404, body: "unknown x' OR '1'='1"}
  - name: add many
    request: GET /add?name=many-${i}
    repeat: 20
    expect: {status: 200, body: "added many-${i}"}
  - name: find them all
    request: GET /?name=many-${i}
    repeat: 20
    expect: {status: 200, body: "found many-${i}"}
  - name: add with no name
    request: GET /add
    expect: {status: 400, body: name is required}
  - name: add with a blank name
    request: GET /add?name=%20
    expect: {status: 400, body: name is required}
  - name: find with no name
    request: GET /
    expect: {status: 400, body: name is required}
  - name: find with an empty name
    request: GET /?name=
    expect: {status: 400, body: name is required}
  - name: an unknown path
    request: GET /remove?name=ada
    expect: {status: 404, matches: '(?i)^$|not found'}

workloads:
  add:
    description: a new name each time
    connections: 100
    duration: 10s
    timeout: 1s
    request: GET /add?name=new-${seq}
    expect: {status: 200, body: "added new-${seq}"}

  lookup:
    description: names that were added beforehand
    connections: 100
    duration: 10s
    timeout: 1s
    setup:
      - {request: "GET /add?name=known-${i}", repeat: 1000}
    request: GET /?name=known-${random(1,1000)}
    expect: {status: 200, contains: found known-}

  duplicate:
    description: one name again and again, which the database refuses
    connections: 100
    duration: 10s
    timeout: 1s
    setup:
      - request: GET /add?name=taken
    request: GET /add?name=taken
    expect: {status: 500, body: duplicate taken}

  lookup-after-add:
    description: lookups in the process that has just served add, to show the memory that it keeps
    after: add
    connections: 100
    duration: 10s
    timeout: 1s
    setup:
      - {request: "GET /add?name=known-${i}", repeat: 1000}
    request: GET /?name=known-${random(1,1000)}
    expect: {status: 200, contains: found known-}

profiles:
  default:
    subjects: [go, jvm]
    workloads: [add, lookup]
    rounds: 4
    duration: 2s
