package cluster

import "sync"

// memo computes each key's result once, however many callers ask at the same time.
type memo[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]*memoEntry[V]
}

type memoEntry[V any] struct {
	done  chan struct{}
	value V
	err   error
}

func (m *memo[K, V]) get(key K, compute func() (V, error)) (V, error) {
	m.mu.Lock()
	entry, started := m.entries[key]
	if !started {
		if m.entries == nil {
			m.entries = map[K]*memoEntry[V]{}
		}
		entry = &memoEntry[V]{done: make(chan struct{})}
		m.entries[key] = entry
	}
	m.mu.Unlock()
	if !started {
		entry.value, entry.err = compute()
		close(entry.done)
	}
	<-entry.done
	return entry.value, entry.err
}

// getOrRetry is get for results whose failures are not worth remembering.
func (m *memo[K, V]) getOrRetry(key K, compute func() (V, error)) (V, error) {
	value, err := m.get(key, compute)
	if err != nil {
		m.forget(key)
	}
	return value, err
}

func (m *memo[K, V]) forget(key K) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.entries, key)
}

func (m *memo[K, V]) forgetAll() {
	m.mu.Lock()
	defer m.mu.Unlock()
	clear(m.entries)
}

// forgetIf passes over results that are still being computed.
func (m *memo[K, V]) forgetIf(stale func(V, error) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for key, entry := range m.entries {
		select {
		case <-entry.done:
			if stale(entry.value, entry.err) {
				delete(m.entries, key)
			}
		default:
		}
	}
}
