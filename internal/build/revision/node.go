package revision

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"abreast/internal/disk"
	"abreast/internal/lists"
)

var (
	usesNode     = regexp.MustCompile(`\b(node|node_modules|np[mx]|pnpm|yarn|bun|tsx|tsc|ts-node)\b`)
	installsNode = regexp.MustCompile(`(?m)\b(p?npm|bun|yarn)\s([^;&|\n]*\s)?(ci|i|install)(\s|\)|$)|\byarn( +--\S+)* *([;&)]|$)`)
	nodeManifest = regexp.MustCompile(`^(package(-lock)?\.json|npm-shrinkwrap\.json|yarn\.lock|pnpm-(lock|workspace)\.yaml|bun\.lockb?|patches/.*\.patch|prisma/.*\.prisma)$`)
)

// nodeInstalls gives the command that installs from each kind of lock file.
var nodeInstalls = [][2]string{
	{"pnpm-lock.yaml", "pnpm install --frozen-lockfile"},
	{"yarn.lock", "yarn install --frozen-lockfile"},
	{"bun.lock", "bun install --frozen-lockfile"},
	{"bun.lockb", "bun install --frozen-lockfile"},
	{"package-lock.json", "npm ci"},
	{"npm-shrinkwrap.json", "npm ci"},
}

// mayUse reports whether the subject may run on a runtime: its commands name that runtime, or it has
// no build and they do not name the other one.
func (c *checkout) mayUse(runtime, other *regexp.Regexp) bool {
	return runtime.MatchString(c.commands) || c.subject.Build == "" && !other.MatchString(c.commands)
}

// lendNodeModules gives the copy the working tree's node_modules, in which the workspace's own packages
// are the revision's. Node follows a link before it looks for a module, so the folder is cloned and not linked.
func (c *checkout) lendNodeModules(ctx context.Context) error {
	borrows := c.mayUse(usesNode, usesPython) && !installsNode.MatchString(c.steps)
	if !borrows && !usesNode.MatchString(c.withScripts(c.hooks())) {
		return nil
	}
	packages := c.folders()
	for i := 0; i < len(packages); i++ {
		modules := filepath.Join(packages[i], "node_modules")
		if !disk.Exists(modules) || disk.Exists(c.copyOf(modules)) || !disk.Exists(c.copyOf(packages[i])) {
			continue
		}
		for _, linked := range linkedPackages(modules) {
			if within(c.top, linked) && !isInstalled(linked) {
				packages = lists.AppendNew(packages, linked)
			}
		}
		if err := c.clone(ctx, modules, c.copyOf(modules), nil); err != nil {
			return err
		}
	}
	if !borrows || !slices.ContainsFunc(packages, func(dir string) bool { return disk.Exists(dir, "node_modules") }) {
		return nil
	}
	changed := c.changedManifest(packages, nodeManifest, nodeDependencies)
	for _, dir := range packages {
		for _, copied := range c.copiedPackages(dir) {
			if changed == "" {
				changed = c.changes(copied)
			}
		}
	}
	if changed == "" {
		return nil
	}
	for _, dir := range c.folders() {
		for _, install := range nodeInstalls {
			if disk.Exists(dir, install[0]) && !c.isIgnored(filepath.Join(dir, install[0])) {
				if !disk.Exists(c.copyOf(dir), install[0]) {
					install[1] = strings.Fields(install[1])[0] + " install"
				}
				return c.needsFetch(c.differs(changed), dir, install[1])
			}
		}
	}
	i := slices.IndexFunc(packages, func(dir string) bool { return disk.Exists(dir, "package.json") })
	return c.needsFetch(c.differs(changed), packages[max(i, 0)], "npm install")
}

// linkedPackages lists the folders to which the links in a node_modules lead.
func linkedPackages(modules string) []string {
	var folders []string
	entries, _ := os.ReadDir(modules)
	for _, entry := range entries {
		if path := filepath.Join(modules, entry.Name()); entry.Type() == os.ModeSymlink {
			folders = append(folders, disk.RealPath(path))
		} else if strings.HasPrefix(entry.Name(), "@") {
			folders = append(folders, linkedPackages(path)...)
		}
	}
	return folders
}

// copiedPackages lists the `file:` dependencies of a package that were installed as copies, and not as links.
func (c *checkout) copiedPackages(dir string) []string {
	var manifest struct{ Dependencies map[string]string }
	_ = json.Unmarshal([]byte(head(dir, "package.json")), &manifest) // there may be none
	var copied []string
	for name, version := range manifest.Dependencies {
		path, isLocal := strings.CutPrefix(version, "file:")
		path = disk.Resolve(dir, path)
		isLinked := func(above string) bool { return disk.RealPath(filepath.Join(above, "node_modules", name)) == path }
		if isLocal && !slices.ContainsFunc(append(c.folders(), dir), isLinked) {
			copied = append(copied, path)
		}
	}
	return copied
}

// nodeDependencies leaves out a package's own version and scripts, which change nothing that is installed.
func nodeDependencies(path, text string) string {
	switch filepath.Base(path) {
	case "package.json":
		var manifest struct {
			Dependencies, DevDependencies, OptionalDependencies, PeerDependencies, Overrides, Resolutions, Workspaces, Pnpm any
		}
		if json.Unmarshal([]byte(text), &manifest) == nil {
			return fmt.Sprint(manifest)
		}
	case "package-lock.json":
		var lock struct{ Packages map[string]any }
		if json.Unmarshal([]byte(text), &lock) == nil && lock.Packages != nil {
			for name := range lock.Packages {
				if !strings.Contains(name, "node_modules/") {
					delete(lock.Packages, name)
				}
			}
			return fmt.Sprint(lock)
		}
	}
	return text
}
