package cluster

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/plumbline-dev/plumbline/internal/shape"
)

// Shape returns a kind's type from the cluster's OpenAPI v3, which it fetches one group-version at a time.
func (c *Cluster) Shape(ctx context.Context, kind schema.GroupVersionKind) (*shape.Type, error) {
	if _, err := c.client(ctx); err != nil {
		return nil, err
	}
	return c.shapes.get(kind, func() (*shape.Type, error) {
		index, err := c.openAPIIndex(ctx)
		if err != nil {
			return nil, err
		}
		location := index[apiPath(kind.GroupVersion())]
		if location == "" {
			return nil, fmt.Errorf("the cluster publishes no schema for %s", kind.GroupVersion())
		}
		document, err := c.documents.getOrRetry(location, func() (*shape.Document, error) { return c.document(ctx, location) })
		if err != nil {
			return nil, err
		}
		t, found := document.Kind(kind)
		if !found {
			return nil, fmt.Errorf("the cluster publishes no schema for %s", kind.Kind)
		}
		return t, nil
	})
}

// ForgetShape makes the next Shape of kind ask the server again.
func (c *Cluster) ForgetShape(kind schema.GroupVersionKind) {
	c.index.forgetAll()
	c.shapes.forget(kind)
}

// openAPIIndex maps each group-version's path to its document's URL, which ends in a hash of the content.
func (c *Cluster) openAPIIndex(ctx context.Context) (map[string]string, error) {
	return c.index.getOrRetry(struct{}{}, func() (map[string]string, error) {
		var root struct {
			Paths map[string]struct {
				URL string `json:"serverRelativeURL"`
			} `json:"paths"`
		}
		if err := c.getJSON(ctx, "/openapi/v3", &root); err != nil {
			return nil, fmt.Errorf("listing the cluster's schemas: %w", err)
		}
		index := map[string]string{}
		for path, entry := range root.Paths {
			// Rebuilt from its parts, since a proxy in front of the server may have a prefix of its own.
			if parsed, err := url.Parse(entry.URL); err == nil {
				index[path] = "/openapi/v3/" + path + "?" + parsed.RawQuery
			}
		}
		return index, nil
	})
}

func (c *Cluster) document(ctx context.Context, location string) (*shape.Document, error) {
	file := c.cacheFile(location)
	if cached, err := os.ReadFile(file); err == nil {
		if document, err := shape.Parse(cached); err == nil {
			return document, nil
		}
	}
	text, err := c.getRaw(ctx, location)
	if err != nil {
		return nil, fmt.Errorf("fetching a schema: %w", err)
	}
	document, err := shape.Parse(text)
	if err == nil && file != "" {
		if trimmed, err := document.MarshalJSON(); err == nil {
			writeCache(file, trimmed)
		}
	}
	return document, err
}

// cacheFormat changes with what shape.Document keeps of a schema.
const cacheFormat = "1"

func (c *Cluster) cacheFile(location string) string {
	parsed, err := url.Parse(location)
	if c.config.CacheDir == "" || err != nil || parsed.Query().Get("hash") == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(cacheFormat + location))
	return filepath.Join(c.config.CacheDir, hex.EncodeToString(sum[:16])+".json")
}

// writeCache does its best: a read-only home costs a fetch and nothing else.
func writeCache(file string, text []byte) {
	if os.MkdirAll(filepath.Dir(file), 0o700) != nil {
		return
	}
	temp, err := os.CreateTemp(filepath.Dir(file), "partial-")
	if err != nil {
		return
	}
	_, err = temp.Write(text)
	if temp.Close() != nil || err != nil || os.Rename(temp.Name(), file) != nil {
		_ = os.Remove(temp.Name())
	}
}
