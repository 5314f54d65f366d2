package importer

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"abreast/internal/lists"
	"abreast/internal/study"
)

const (
	maxExpansions = 16 << 20
	// maxNesting is how deep a variable's value may refer to others.
	maxNesting = 20
)

var (
	postmanVariable = regexp.MustCompile(`\{\{([^{}\x00]+)\}\}`)
	localAddress    = regexp.MustCompile(`\b(localhost|127\.0\.0\.1)\b`)
)

// dynamicValues stand for Postman's dynamic variables. Any other $random variable becomes random letters.
var dynamicValues = map[string]string{
	"$guid":               reference(study.VarUUID),
	"$randomUUID":         reference(study.VarUUID),
	"$randomInt":          reference(study.FuncRandom + "(0,1000)"),
	"$randomPrice":        reference(study.FuncRandom + "(0,1000)"),
	"$randomBoolean":      reference(study.FuncPick + "(true,false)"),
	"$randomEmail":        reference(study.VarUUID) + "@example.com",
	"$randomExampleEmail": reference(study.VarUUID) + "@example.com",
	"$randomUrl":          "https://example.com/" + randomWord,
}

// readEnvironment reads the Postman environment beside the collection. Of several, it takes the only one that names localhost.
func (c *collection) readEnvironment() error {
	entries, _ := os.ReadDir(cmp.Or(c.dir, ".")) // a folder that cannot be listed has none
	var all, local []string
	values := map[string][]postmanPair{}
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasSuffix(name, "postman_environment.json") {
			continue
		}
		text, err := c.decodeFile(name, maxDocumentBytes, "")
		if err != nil {
			return err
		}
		var file struct{ Values []postmanPair }
		if err := decodeJSON(text, "a Postman environment", &file); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		all, values[name] = append(all, name), file.Values
		if localAddress.MatchString(text) {
			local = append(local, name)
		}
	}
	if len(local) == 1 {
		all = local
	}
	if len(all) == 1 {
		c.note("Variables have their values from %s.", all[0])
		c.define(values[all[0]], true)
	} else if len(all) > 1 {
		c.note("No environment is read, since there are several: keep only one of %s beside the collection.", lists.And(all))
	}
	return nil
}

// define passes over an empty value, which is how an export leaves out a secret or what a script will set.
func (c *collection) define(variables []postmanPair, overrides bool) {
	for _, v := range variables {
		name, value := string(cmp.Or(v.Key, v.ID)), v.text()
		if v.off() || value == "" || c.overridden[name] && !overrides {
			continue
		}
		c.overridden[name] = overrides
		if v.Type == "secret" {
			value = c.secret(name, value, "the secret variable "+name)
		}
		c.assign(name, value)
	}
}

func (c *collection) assign(name, value string) {
	if !postmanVariable.MatchString(value) {
		value = c.hide(name, value, "collection's variable")
	}
	c.values[name] = value
}

// expand writes out the variables that have a value, and turns the others into references.
func (c *collection) expand(text string) string {
	for depth := 0; postmanVariable.MatchString(text); depth++ {
		if depth == maxNesting {
			c.expansions += maxExpansions + 1
		}
		if c.expansions > maxExpansions {
			return ""
		}
		text = postmanVariable.ReplaceAllStringFunc(text, func(found string) string {
			value := c.value(found[2 : len(found)-2])
			if c.expansions += len(value); c.expansions > maxExpansions {
				return ""
			}
			return value
		})
	}
	return text
}

func (c *collection) value(name string) string {
	if value, ok := c.values[name]; ok {
		return value
	}
	if value, ok := dynamicValues[name]; ok {
		return value
	}
	switch {
	case name == "$timestamp":
		c.note("{{$timestamp}} becomes ${now}, which counts milliseconds where Postman counts seconds.")
		return reference(study.VarNow)
	case name == "$isoTimestamp" || strings.HasPrefix(name, "$randomDate"):
		c.note("{{%s}} becomes a fixed time.", name)
		return formatSamples["date-time"]
	case strings.HasPrefix(name, "$random"):
		c.note("{{%s}} becomes random letters and digits.", name)
		return randomWord
	}
	return c.unknown(name)
}

// unknown asks the environment for a variable that the collection gives no value.
func (c *collection) unknown(name string) string {
	return c.secret(name, "{{"+name+"}}", "the collection's variable "+name+", which has no value where it is used")
}

// steady makes a text give the same value wherever one iteration uses it, as a variable that a script sets does.
func steady(text string) string {
	parts := strings.Split(text, mark)
	for i := 1; i < len(parts); i += 2 {
		if parts[i] == study.VarNow || slices.ContainsFunc([]string{study.FuncRandom, study.FuncRandomText}, func(f string) bool { return strings.HasPrefix(parts[i], f+"(") }) {
			parts[i] = study.VarSeq
		}
	}
	return strings.Join(parts, mark)
}
