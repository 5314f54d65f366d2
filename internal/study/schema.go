package study

import _ "embed" // for the schema

//go:generate go test -run TestSchemaIsFresh -update

// Schema is the JSON Schema of the study file. It is made from the types and their comments.
//
//go:embed study.schema.json
var Schema []byte
