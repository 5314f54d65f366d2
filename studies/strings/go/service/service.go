// Package service gives the answers of the strings study, for any Go HTTP server to send.
package service

import (
	"log/slog"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	maxSize = 65536
	seven   = "Helidon"
)

// Answer is an HTTP status and a body to send as JSON.
type Answer struct {
	Status int
	Body   any
}

// The answers that never change. Statuses are numbers so that a server
// other than net/http does not have to link it.
var (
	Ready    = Answer{200, ready{"READY"}}
	NotFound = Answer{404, failure{"not found"}}
	BadValue = Answer{400, failure{"value must be percent-encoded UTF-8"}}
	badSize  = Answer{400, failure{"size must be a whole number from 1 to 65536"}}
)

type ready struct {
	Status string `json:"status"`
}

type failure struct {
	Error string `json:"error"`
}

type health struct {
	Status string `json:"status"`
	identity
}

type result struct {
	Input string `json:"input"`
	transformed
	WorkFactor int  `json:"workFactor"`
	LogEnabled bool `json:"logEnabled"`
	identity
}

type identity struct {
	Runtime     string      `json:"runtime"`
	Language    string      `json:"language"`
	RuntimeInfo runtimeInfo `json:"runtimeInfo"`
}

type runtimeInfo struct {
	Processors       int    `json:"processors"`
	MemoryLimitBytes int64  `json:"memoryLimitBytes"`
	ServerModel      string `json:"serverModel"`
}

// Service answers the requests. It is safe for concurrent use.
type Service struct {
	settings Settings
	identity identity
}

// New makes a service that describes its server as serverModel.
func New(settings Settings, serverModel string) *Service {
	return &Service{settings, identity{
		Runtime:  runtime.Version(),
		Language: "go",
		RuntimeInfo: runtimeInfo{
			Processors:       runtime.GOMAXPROCS(0),
			MemoryLimitBytes: debug.SetMemoryLimit(-1), // a negative limit only reads it
			ServerModel:      serverModel,
		},
	}}
}

// Health describes the runtime.
func (s *Service) Health() Answer {
	return Answer{200, health{"UP", s.identity}}
}

// Strings works on a value that is already percent-decoded.
func (s *Service) Strings(value string) Answer {
	if !utf8.ValidString(value) {
		return BadValue
	}
	return s.work(value)
}

// Generated works on a text of the given size.
func (s *Service) Generated(size string) Answer {
	n, err := strconv.Atoi(size)
	switch {
	case err != nil || n < 1 || n > maxSize:
		return badSize
	case n == len(seven):
		return s.work(seven)
	default:
		return s.work(strings.Repeat("x", n))
	}
}

func (s *Service) work(input string) Answer {
	work := transform(input, s.settings.WorkFactor)
	if s.settings.LogRequests {
		slog.Info("transformed", "hash", work.Hash)
	}
	return Answer{200, &result{input, work, s.settings.WorkFactor, s.settings.LogRequests, s.identity}}
}
