package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"
)

// poolSize is more than any workload has requests in flight, so that none waits for a connection.
// By default net/http keeps only two, and opens a new one for nearly every call under load.
const poolSize = 1024

// echoClient calls the downstream service over a pool of kept connections.
type echoClient struct {
	url     string
	timeout time.Duration
	client  *http.Client
}

func newEchoClient(baseURL string, timeout time.Duration) *echoClient {
	return &echoClient{url: baseURL + "/echo", timeout: timeout, client: &http.Client{
		Transport: &http.Transport{
			MaxConnsPerHost:     poolSize,
			MaxIdleConnsPerHost: poolSize,
			DisableCompression:  true,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// call makes one call and reads the whole answer. A status other than 2xx is an error.
// As in Spring, only the timeout ends a call: not a client that leaves, nor a rebalance.
func (e *echoClient) call() error {
	ctx, cancel := context.WithTimeout(context.Background(), e.timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, e.url, nil)
	if err != nil {
		return err
	}
	response, err := e.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil {
		return err
	}
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("status %d", response.StatusCode)
	}
	return nil
}
