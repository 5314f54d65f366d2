package image

import (
	"context"
	"errors"
	"fmt"

	"abreast/internal/place"
	"abreast/internal/result"
)

// OfSubject makes the image of a subject that has been built.
func OfSubject(ctx context.Context, spec place.BuildSpec, built place.Built, self, workspace string) (Image, error) {
	s := spec.Subject
	if len(s.Artifact) == 0 {
		return Image{}, errors.New("it names no artifact: list under artifact the files that its command needs, or give it an image or a dockerfile")
	}
	spec.Announce("making the image of")
	return Make(ctx, Spec{Dir: built.Dir, Artifact: s.Artifact, Run: s.Run, Base: s.Base, Tools: spec.Tools, Self: self}, workspace)
}

// Failure turns an error into the failure of one subject's image. The context's own error comes first, and nil stays nil.
func Failure(ctx context.Context, subject string, err error) error {
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	return &result.Failure{Kind: result.FailedImage, Message: fmt.Sprintf("There is no image of %s: %v.", subject, err)}
}
