package revision

import (
	"context"
	"fmt"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"abreast/internal/build"
	"abreast/internal/disk"
)

// studyDir is the copy of the study's folder, or "" where the revision has none.
func (c *checkout) studyDir() string {
	if dir := disk.RealPath(c.plan.Dir); within(c.top, dir) && disk.Exists(c.copyOf(dir)) {
		return c.copyOf(dir)
	}
	return ""
}

func (c *checkout) hooks() string {
	return strings.TrimSpace(c.plan.Hooks.BeforeStart + "\n" + c.plan.Hooks.AfterStop)
}

// lendHookFiles gives the copy the files that the hooks name and the revision lacks, since they came with the study.
func (c *checkout) lendHookFiles(context.Context) error {
	dir := disk.RealPath(c.plan.Dir)
	for _, name := range build.NamedFiles(dir, c.withScripts(c.hooks())) {
		if path := disk.Resolve(dir, name); c.studyDir() != "" && within(c.top, path) {
			if err := c.lend(path); err != nil {
				return err
			}
		}
	}
	return nil
}

// inCopies makes a hook run in the copy of the revision that it is run for, so that each revision gets
// its own schema and migrations.
func inCopies(hook string, copies []*checkout) string {
	var cases string
	for _, c := range copies {
		if dir := c.studyDir(); dir != "" {
			pattern := shellescape.Quote(c.subject.Name)
			if c.subject.EachJDK {
				pattern += "[89]|" + pattern + "[0-9][0-9]" // each variant's name ends in its JDK's release
			}
			cases += fmt.Sprintf("%s) cd %s || exit ;; ", pattern, shellescape.Quote(dir))
		}
	}
	if hook == "" || cases == "" {
		return hook
	}
	return `case "$SUBJECT" in ` + cases + "esac; " + hook
}
