package importer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/getkin/kin-openapi/openapi2"
	"github.com/getkin/kin-openapi/openapi2conv"
	"github.com/getkin/kin-openapi/openapi3"
	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v4"
)

// versionLine states the version of OpenAPI, or of Swagger before it, in YAML.
var versionLine = regexp.MustCompile(`(?m)^[ \t]*["']?(?:openapi|swagger)["']?[ \t]*:[ \t]*["']?(\d+)`)

// openAPIVersion is the major version, or empty for another kind of text. A damaged document has one too.
func openAPIVersion(text string) string {
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		major, _, _ := strings.Cut(cmp.Or(gjson.Get(text, "openapi").String(), gjson.Get(text, "swagger").String()), ".")
		return major
	}
	if m := versionLine.FindStringSubmatch(text); m != nil {
		return m[1]
	}
	return ""
}

func (d *draft) loadOpenAPI(text string) (*openapi3.T, error) {
	version := openAPIVersion(text)
	if version != "2" && version != "3" {
		return nil, fmt.Errorf("its version of OpenAPI is %.20q: convert it to 2.0 or 3.x", version)
	}
	text = quoteTexts(text)
	tree, err := parseTree(text)
	if err != nil {
		return nil, err
	}
	loader := openapi3.NewLoader()
	loader.ReadFromURIFunc = d.readReferred
	var doc *openapi3.T
	location := &url.URL{Path: "this document"}
	if version == "3" {
		doc, err = loader.LoadFromDataWithPath([]byte(text), location)
	} else {
		var old openapi2.T
		if err = json.Unmarshal([]byte(jsonText(tree)), &old); err == nil {
			doc, err = openapi2conv.ToV3WithLoader(&old, loader, location)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%sthis OpenAPI document cannot be read: %s", lineOfReference(text, err), oneLine(loaderNoise.ReplaceAllString(err.Error(), "")))
	}
	return doc, nil
}

// parseTree finds damage to the syntax of JSON or YAML, with its line.
func parseTree(text string) (tree any, err error) {
	switch {
	case len(text) > maxDocumentBytes:
		return nil, fmt.Errorf("it is larger than %d MiB: keep the paths that matter", maxDocumentBytes>>20)
	case strings.HasPrefix(strings.TrimSpace(text), "{"):
		err = decodeJSON(text, "an OpenAPI document", &tree)
	default:
		if err = yaml.Unmarshal([]byte(text), &tree); err != nil {
			err = fmt.Errorf("%s: fix the YAML there", oneLine(err.Error()))
		}
	}
	return fromDocument(tree), err
}

// quoteTexts quotes what people type as a number where the loader wants a string, as in `version: 1.0`.
// It changes the text and not a tree, so that the loader's errors keep their lines.
func quoteTexts(text string) string {
	var root yaml.Node
	if len(text) > maxDocumentBytes || yaml.Unmarshal([]byte(text), &root) != nil {
		return text // parseTree says why
	}
	lines := strings.SplitAfter(text, "\n")
	runes := map[int][]rune{}
	// From the end, so that a change moves nothing that is still to be changed.
	for _, node := range slices.Backward(numbersForTexts(&root, "", false)) {
		if runes[node.Line] == nil && node.Line <= len(lines) {
			runes[node.Line] = []rune(lines[node.Line-1])
		}
		line, start := runes[node.Line], node.Column-1
		if end := start + len(node.Value); end <= len(line) && string(line[start:end]) == node.Value {
			runes[node.Line] = slices.Insert(slices.Insert(line, end, '"'), start, '"')
		}
	}
	for number, line := range runes {
		lines[number-1] = string(line)
	}
	return strings.Join(lines, "")
}

// numbersForTexts finds the numbers under a key that should be strings. Examples are the user's own data, and stay as they are.
func numbersForTexts(node *yaml.Node, key string, inServer bool) (found []*yaml.Node) {
	switch {
	case node.Kind == yaml.ScalarNode:
		isText := inServer || slices.Contains([]string{"openapi", "swagger", "version", "title", "summary", "description", "tags"}, key)
		if isText && slices.Contains([]string{"!!int", "!!float", "!!timestamp"}, node.ShortTag()) {
			return []*yaml.Node{node}
		}
	case !inServer && slices.Contains([]string{"example", "examples", "default", "const"}, key):
	case node.Kind == yaml.MappingNode:
		for entry := range slices.Chunk(node.Content, 2) {
			found = append(found, numbersForTexts(entry[1], entry[0].Value, inServer || key == "servers")...)
		}
	default:
		for _, item := range node.Content {
			found = append(found, numbersForTexts(item, key, inServer)...)
		}
	}
	return found
}

var (
	referenceLine = regexp.MustCompile(`\$ref["']?\s*:\s*["']?([^"'\s,}]+)`)
	loaderNoise   = regexp.MustCompile(`failed to unmarshal data: |yaml error: |yaml: construct errors:`)
	quotedText    = regexp.MustCompile(`"([^"]+)"`)
)

// lineOfReference finds the $ref that an error of the loader quotes, since the loader gives no line.
func lineOfReference(text string, err error) string {
	for _, quoted := range quotedText.FindAllStringSubmatch(err.Error(), -1) {
		for _, at := range referenceLine.FindAllStringSubmatchIndex(text, -1) {
			if ref := text[at[2]:at[3]]; ref == quoted[1] || strings.HasPrefix(ref, quoted[1]+"#") {
				return "line " + strconv.Itoa(1+strings.Count(text[:at[0]], "\n")) + ": "
			}
		}
	}
	return ""
}

// readReferred is the loader's only way to other documents, and it reads files alone.
func (d *draft) readReferred(_ *openapi3.Loader, location *url.URL) ([]byte, error) {
	if location.Host != "" || location.Scheme != "" && location.Scheme != "file" {
		address := url.URL{Scheme: location.Scheme, Host: location.Host, Path: location.Path, Opaque: location.Opaque}
		return nil, fmt.Errorf("a $ref names %q, and nothing is fetched from the network: save that file beside this one, and refer to it by its name", address.String())
	}
	name := filepath.FromSlash(unmarked(location.Path))
	text, err := d.decodeFile(name, maxDocumentBytes, "")
	if err != nil {
		return nil, err
	}
	if _, err := parseTree(text); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return []byte(quoteTexts(text)), nil
}
