package revision

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"abreast/internal/disk"
)

var (
	// redirectFile matches the files by which pip, uv and the build backends make a package editable.
	redirectFile  = regexp.MustCompile(`\.(pth|egg-link)$|^_.*\.py$`)
	pythonShebang = regexp.MustCompile(`^#!(/\S*/python[\d.]*)\s`)
)

// relocated rewrites the working tree's paths in a text as the copy's. Unless venv is "", it also replaces
// the path of p's virtual environment by venv. It reports whether the text changed.
func (c *checkout) relocated(p *python, venv, text string) (string, bool) {
	moves := [][2]string{{c.top, c.root}}
	for _, local := range p.Local { // its path may have been written with a link in it
		moves = append(moves, [2]string{local.Path, c.copyOf(disk.RealPath(local.Path))})
	}
	if own := venvOf(p.Program); own != "" {
		moves = slices.Insert(moves, 0, [2]string{own, cmp.Or(venv, own)}, [2]string{disk.RealPath(own), cmp.Or(venv, disk.RealPath(own))})
	}
	var paths []string
	for _, move := range moves {
		paths = append(paths, regexp.QuoteMeta(move[0]))
	}
	moved := regexp.MustCompile(`(?m)(^|[^\w./-]|file://)(`+strings.Join(paths, "|")+`)([^\w.-]|$)`).ReplaceAllStringFunc(text, func(match string) string {
		move := moves[slices.IndexFunc(moves, func(move [2]string) bool { return strings.Contains(match, move[0]) })]
		return strings.Replace(match, move[0], move[1], 1)
	})
	return moved, moved != text
}

// cloneVenv copies a virtual environment, and makes its scripts run the copy's Python.
func (c *checkout) cloneVenv(ctx context.Context, p *python, from, to string) error {
	bin := filepath.Join(disk.RealPath(from), "bin")
	isRedirect := map[string]bool{}
	for _, path := range p.redirects {
		isRedirect[disk.RealPath(path)] = true
	}
	return c.clone(ctx, from, to, func(path string) (string, bool) {
		if filepath.Dir(path) != bin && !isRedirect[path] {
			return "", false
		}
		if text := head(path); !strings.Contains(text, "\x00") {
			return c.relocated(p, to, text)
		}
		return "", false
	})
}

// activate puts a copy of p first on the subject's PATH, whose editable packages are the revision's.
func (c *checkout) activate(ctx context.Context, p *python) (err error) {
	venv := c.root + ".python"
	if own := venvOf(p.Program); own != "" {
		err = c.cloneVenv(ctx, p, own, venv)
	} else {
		err = c.overlay(ctx, p, venv)
	}
	env := c.subject.Env
	env["VIRTUAL_ENV"], env["PATH"] = venv, filepath.Join(venv, "bin")+string(os.PathListSeparator)+cmp.Or(env["PATH"], "${PATH}")
	return err
}

// overlay makes a virtual environment on top of a system Python, such as most CI runners use. It sees
// that Python's packages, but its own redirects take precedence.
func (c *checkout) overlay(ctx context.Context, p *python, venv string) error {
	if out, err := exec.CommandContext(ctx, p.Program, "-I", "-m", "venv", "--without-pip", "--system-site-packages", venv).CombinedOutput(); err != nil {
		return fmt.Errorf("%s cannot make a virtual environment for %s (%w): %s", p.Program, c.revision, err, out)
	}
	own, err := c.describe(ctx, filepath.Join(venv, "bin", "python"))
	if err != nil {
		return err
	}
	site := own.Sites[max(slices.IndexFunc(own.Sites, func(site string) bool { return within(venv, site) && disk.Exists(site) }), 0)]
	if !within(venv, site) {
		return fmt.Errorf("the virtual environment that %s made has no folder for packages", p.Program)
	}
	for _, path := range p.redirects {
		text, _ := c.relocated(p, "", head(path))
		if err := os.WriteFile(filepath.Join(site, filepath.Base(path)), []byte(text), 0o644); err != nil {
			return err
		}
		// A finder is installed by a file beside it, which names no path.
		if starter, isFinder := strings.CutSuffix(filepath.Base(path), ".py"); isFinder {
			entries, _ := os.ReadDir(filepath.Dir(path))
			for _, entry := range entries {
				if name := entry.Name(); filepath.Ext(name) == ".pth" && strings.Contains(head(filepath.Dir(path), name), starter) {
					err = cmp.Or(err, os.WriteFile(filepath.Join(site, name), []byte(head(filepath.Dir(path), name)), 0o644))
				}
			}
		}
	}
	for _, dir := range p.Scripts {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			to := filepath.Join(venv, "bin", entry.Name())
			if info, _ := entry.Info(); info == nil || info.Size() > 64<<10 || disk.Exists(to) {
				continue
			}
			text := head(dir, entry.Name())
			if m := pythonShebang.FindStringSubmatch(text); m != nil && disk.RealPath(m[1]) == disk.RealPath(p.Program) {
				err = cmp.Or(err, os.WriteFile(to, []byte(strings.Replace(text, m[1], own.Program, 1)), 0o755))
			}
		}
	}
	return err
}
