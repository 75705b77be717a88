// Package manifest turns YAML, JSON and kustomizations into ordered objects.
package manifest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// The limits on one input, far above real use.
const (
	MaxBytes = 128 << 20
	MaxDepth = 200
	// maxAliased is how many values the aliases in one input may expand to.
	maxAliased = 1_000_000
)

// Text is some input, with a name for messages.
type Text struct {
	Name    string
	Content []byte
	// Generated says that the user cannot easily mend it, so a repeated key is only a warning, as it is to Helm.
	Generated bool
}

// IsURL reports whether Fetch would download location.
func IsURL(location string) bool {
	return strings.HasPrefix(location, "http://") || strings.HasPrefix(location, "https://")
}

// Fetch reads a file or a URL.
func Fetch(ctx context.Context, location string) (Text, error) {
	text, open := Text{Name: location}, func() (io.ReadCloser, error) { return os.Open(location) }
	if IsURL(location) {
		parsed, err := url.Parse(location)
		if err != nil {
			return text, errors.New("a manifest's URL is not valid")
		}
		// Credentials may be in the user or the query.
		text.Name = (&url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: parsed.Path}).String()
		open = func() (io.ReadCloser, error) { return download(ctx, location) }
	}
	source, err := open()
	if err == nil {
		defer source.Close()
		text.Content, err = io.ReadAll(io.LimitReader(source, MaxBytes+1))
	}
	if pathErr, is := errors.AsType[*fs.PathError](err); is {
		err = pathErr.Err
	} else if urlErr, is := errors.AsType[*url.Error](err); is {
		err = urlErr.Err
	}
	if err != nil {
		return text, fmt.Errorf("cannot read %s: %w", text.Name, err)
	}
	if len(text.Content) > MaxBytes {
		return Text{Name: text.Name}, tooLarge(text.Name)
	}
	return text, nil
}

func tooLarge(name string) error {
	return fmt.Errorf("%s is larger than %d MiB; split it", name, MaxBytes>>20)
}

var downloads = &http.Client{Timeout: 5 * time.Minute}

func download(ctx context.Context, location string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, location, nil)
	if err != nil {
		return nil, err
	}
	response, err := downloads.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, errors.Join(fmt.Errorf("the server answered %s", response.Status), response.Body.Close())
	}
	return response.Body, nil
}

// Expand returns the files that a glob matches, sorted. A URL or a plain path stands for itself.
func Expand(pattern string) ([]string, error) {
	if _, err := os.Stat(pattern); err == nil || IsURL(pattern) || !strings.ContainsAny(pattern, "*?[") {
		return []string{pattern}, nil
	}
	matches, err := filepath.Glob(pattern)
	if err != nil {
		return nil, fmt.Errorf("%s is not a valid glob: %w", pattern, err)
	}
	return matches, nil
}
