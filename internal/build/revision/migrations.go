package revision

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"abreast/internal/build"
	"abreast/internal/disk"
	"abreast/internal/study"
)

// initCommands is the text of the commands that fill the subject's databases. They run in the copy too.
func (c *checkout) initCommands() string {
	var commands []string
	for _, d := range c.plan.Dependencies {
		if d.Init.Run != "" && c.subject.Uses(d.Name) {
			commands = append(commands, c.withScripts(d.Init.Run))
		}
	}
	return strings.Join(commands, "\n")
}

// lendInitFiles gives the copy those files of the databases' inits that belong to the study, such as
// its seed data. Any other file that the revision lacks is a later migration, which it must not get.
func (c *checkout) lendInitFiles(ctx context.Context) error {
	for _, d := range c.plan.Dependencies {
		for _, path := range c.lackedInitFiles(d) {
			if path = disk.RealPath(path); within(c.top, path) && c.belongsToStudy(ctx, path) {
				if err := c.lend(path); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// lackedInitFiles lists the working tree's files for each entry of an init that matches no file at the revision.
func (c *checkout) lackedInitFiles(d *study.Dependency) (paths []string) {
	for _, entry := range d.Init.Files {
		entry = disk.Resolve(d.Dir, entry)
		if own, _ := d.InitFiles(c.subject.AtRevision(entry)); len(own) == 0 {
			files, _ := d.InitFiles(entry) // the study was read, so the entry is valid
			paths = append(paths, files...)
		}
	}
	dir := c.dir
	if d.Init.InDir {
		dir = d.Dir
	}
	for _, name := range build.NamedFiles(dir, c.withScripts(d.Init.Run)) {
		paths = append(paths, disk.Resolve(dir, name))
	}
	return slices.DeleteFunc(paths, func(path string) bool { return disk.Exists(c.subject.AtRevision(path)) })
}

var migrationPath = regexp.MustCompile(`(?i)(^|/)(migrations?|migrate)/|(^|/)v?\d[^/]*$`)

// belongsToStudy reports whether a file is in none of the compared revisions, or else came with a study
// that is newer than this revision.
func (c *checkout) belongsToStudy(ctx context.Context, path string) bool {
	added, studyFile := c.addedBy(ctx, path), disk.RealPath(c.plan.File())
	hasStudy := within(c.top, studyFile) && disk.Exists(c.copyOf(studyFile))
	if added == "" && !c.besideWorkingTree {
		return true
	}
	return !migrationPath.MatchString(c.name(path)) && !hasStudy && added == c.addedBy(ctx, studyFile)
}

// addedBy gives the commit that added a file, or "" for one that was never committed.
func (c *checkout) addedBy(ctx context.Context, path string) string {
	commit, _ := git(ctx, c.top, nil, "log", "-1", "--format=%H", "--diff-filter=A", "--", ":(literal)"+c.name(path))
	return commit
}
