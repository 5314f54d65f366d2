// Package revision turns the subjects of a study into the same subjects at several git revisions.
// It only reads the user's repository: each revision is written to a copy of its own.
package revision

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"abreast/internal/disk"
	"abreast/internal/study"
)

// WorkingTree is the revision that stands for the files as they are, committed or not.
const WorkingTree = "."

// Scratch makes a folder for the copies, which the caller removes.
func Scratch() (string, error) { return os.MkdirTemp("", "abreast-revisions-") }

var scratchName = regexp.MustCompile(`abreast-revisions-\d+`)

// WithoutScratch removes from a text the name of the Scratch folder, which differs in every run.
func WithoutScratch(text []byte) []byte { return scratchName.ReplaceAll(text, nil) }

// Apply replaces a plan's subjects by one for each revision, with the copies under scratch. inImages is
// true in a place that runs images. It returns the baseline of each new subject, where the plan had several.
func Apply(ctx context.Context, plan *study.Plan, revisions []string, scratch string, inImages bool) (map[string]string, error) {
	if len(revisions) < 2 {
		return nil, fmt.Errorf("--revs compares two or more revisions, such as main,HEAD, or HEAD,%s for what is not committed", WorkingTree)
	}
	var subjects []*study.Subject
	var copies []*checkout
	baselines := map[string]string{}
	labels := labelsOf(revisions)
	for _, original := range plan.Subjects {
		if original.URL != "" {
			return nil, fmt.Errorf("%s is a URL, which has no revisions: leave it out with --subjects", original.Name)
		}
		if original.Image != "" && (inImages || original.Run == "") {
			return nil, fmt.Errorf("%s is the image %s, which is the same at every revision: give it `dockerfile` in place of `image`, "+
				"or leave it out with --subjects", original.Name, original.Image)
		}
		first := len(subjects)
		for i, revision := range revisions {
			subject := *original
			subject.Name = labels[i]
			if len(plan.Subjects) > 1 {
				subject.Name = original.Name + "@" + labels[i]
			}
			if !isWorkingTree(revision) {
				c := &checkout{subject: &subject, original: original, plan: plan, revision: revision, inImages: inImages, besideWorkingTree: slices.ContainsFunc(revisions, isWorkingTree)}
				if err := c.prepare(ctx, filepath.Join(scratch, fmt.Sprint(len(copies)))); err != nil {
					return nil, err
				}
				copies = append(copies, c)
			}
			subjects = append(subjects, &subject)
			if len(plan.Subjects) > 1 {
				baselines[subject.Name] = subjects[first].Name
			}
		}
	}
	plan.Subjects = subjects
	plan.Hooks.BeforeStart, plan.Hooks.AfterStop = inCopies(plan.Hooks.BeforeStart, copies), inCopies(plan.Hooks.AfterStop, copies)
	return baselines, nil
}

func isWorkingTree(revision string) bool {
	return revision == WorkingTree || strings.EqualFold(revision, "worktree")
}

// labelsOf names the revisions. One that is given twice, to see the noise, is numbered.
func labelsOf(revisions []string) []string {
	var labels []string
	for i, label := range revisions {
		if isWorkingTree(label) {
			label = "worktree"
		}
		if slices.Contains(labels, label) {
			label = fmt.Sprintf("%s#%d", label, i+1)
		}
		labels = append(labels, label)
	}
	return labels
}

func resolve(ctx context.Context, top, revision string) (string, error) {
	// A CI job's clone has the base branch only as a remote one.
	for _, name := range []string{revision, "origin/" + revision} {
		if commit, err := git(ctx, top, nil, "rev-parse", "--verify", "--quiet", "--end-of-options", name+"^{commit}"); err == nil {
			return commit, nil
		}
	}
	if shallow, _ := git(ctx, top, nil, "rev-parse", "--is-shallow-repository"); shallow == "true" {
		return "", fmt.Errorf("this is a shallow clone, and %q is not in it: run `git fetch --unshallow` and fetch that branch, "+
			"or give actions/checkout `fetch-depth: 0`", revision)
	}
	return "", fmt.Errorf("git knows no revision %q: name a branch, a tag, a commit, or %s for the working tree", revision, WorkingTree)
}

// export writes a commit's files, and its submodules', through an index of its own.
func export(ctx context.Context, repository, commit, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	index := dir + ".index"
	defer os.Remove(index)
	env := []string{"GIT_INDEX_FILE=" + index}
	if _, err := git(ctx, repository, env, "-c", "core.splitIndex=false", "read-tree", "--no-sparse-checkout", commit); err != nil {
		return err
	}
	if _, err := git(ctx, repository, env, "checkout-index", "--all", "--force", "--prefix="+dir+"/"); err != nil {
		return err
	}
	entries, err := git(ctx, repository, env, "ls-files", "--stage", "-z")
	if err != nil {
		return err
	}
	for entry := range strings.SplitSeq(entries, "\x00") {
		if rest, isSubmodule := strings.CutPrefix(entry, "160000 "); isSubmodule {
			pinned, _, _ := strings.Cut(rest, " ")
			_, path, _ := strings.Cut(rest, "\t")
			if !disk.Exists(repository, path, ".git") {
				continue // the working tree does without it too
			}
			if err := export(ctx, filepath.Join(repository, path), pinned, filepath.Join(dir, path)); err != nil {
				return fmt.Errorf("the submodule %s: %w: fetch its history", path, err)
			}
		}
	}
	return nil
}

func git(ctx context.Context, dir string, env []string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", args...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), env...), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git: %s (%w)", strings.TrimSpace(stderr.String()), err)
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}
