package service

import (
	"cmp"
	"fmt"
	"net"
	"strconv"
	"time"
)

// The timeouts of every server in the study.
const (
	ReadTimeout     = 30 * time.Second
	IdleTimeout     = 5 * time.Minute
	ShutdownTimeout = 2 * time.Second
)

// Settings are what the environment asks of the service.
type Settings struct {
	Addr        string
	WorkFactor  int
	LogRequests bool
}

// ReadSettings reads HOST, PORT, WORK_FACTOR and LOG_REQUESTS.
func ReadSettings(getenv func(string) string) (Settings, error) {
	factor, err := strconv.Atoi(cmp.Or(getenv("WORK_FACTOR"), "1"))
	if err != nil || factor < 1 {
		return Settings{}, fmt.Errorf("WORK_FACTOR must be a whole number from 1, not %q", getenv("WORK_FACTOR"))
	}
	return Settings{
		Addr:        net.JoinHostPort(cmp.Or(getenv("HOST"), "127.0.0.1"), cmp.Or(getenv("PORT"), "8080")),
		WorkFactor:  factor,
		LogRequests: getenv("LOG_REQUESTS") == "true",
	}, nil
}
