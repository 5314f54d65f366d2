package main

import (
	"errors"
	"strings"
	"unicode/utf8"
)

var errEmpty = errors.New("empty string")

// service is the work behind both requests.
type service interface {
	Uppercase(s string) (string, error)
	Count(s string) (int, error)
}

type stringService struct{}

func (stringService) Uppercase(s string) (string, error) {
	if s == "" {
		return "", errEmpty
	}
	return strings.ToUpper(s), nil
}

func (stringService) Count(s string) (int, error) {
	if s == "" {
		return 0, errEmpty
	}
	return utf8.RuneCountInString(s), nil
}
