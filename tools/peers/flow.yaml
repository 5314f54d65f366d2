# The same flow as flow.js.
subjects:
  nginx:
    url: ${BASE_URL}
workloads:
  flow:
    connections: 64
    headers: {Content-Type: application/json}
    steps:
      - name: create
        request: POST /notes
        body: '{"title":"note ${seq}"}'
        expect: {status: 201, json: {title: note}}
        capture: {id: id}
      - {name: read, request: "GET /notes/${id}", expect: {status: 200, json: {id: "${id}"}}}
      - {name: list, request: GET /notes/list, expect: {status: 200, json: {items.1.title: other}}}
      - name: change
        request: PUT /notes/${id}
        body: '{"title":"new ${seq}"}'
        expect: {status: 200, json: {id: "${id}"}}
      - {name: read again, request: "GET /notes/${id}", expect: {status: 200, json: {title: note}}}
      - {name: search, request: "GET /notes/list?q=${id}", expect: {status: 200, json: {total: 2}}}
      - {name: delete, request: "DELETE /notes/${id}", expect: {status: 200, json: {id: "${id}"}}}
      - {name: home, request: GET /, expect: {status: 200, json: {hello: world}}}
