package cluster

import (
	"context"
	"encoding/json"
	"net/http"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Event is news of one object. Without Object, it says that events may have been missed.
type Event struct {
	Object  tree.Object
	Deleted bool
}

// Subscription brings the events of one object. A newer event displaces one that was not taken.
type Subscription struct {
	Events chan Event
	feed   *feed
	name   string
}

// feed is the one watch on a kind in a namespace. It keeps no objects.
type feed struct {
	mu          sync.Mutex
	subscribers map[*Subscription]bool
	stop        context.CancelFunc // nil while nothing runs
	connected   bool
	version     string // up to which events have been delivered
	refused     bool
	idle        *time.Timer
}

// lingering keeps a watch open between one wait and the next.
const lingering = 3 * time.Second

// Subscribe brings the events after a reading of the object. Where some may have passed already, the
// first event says so.
func (c *Cluster) Subscribe(ref Ref, reading tree.Object) *Subscription {
	f, _ := c.feeds.get(collectionOf(ref), func() (*feed, error) { return &feed{subscribers: map[*Subscription]bool{}}, nil })
	s := &Subscription{make(chan Event, 1), f, ref.Name}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.subscribers[s] = true
	if order, err := resourceversion.CompareResourceVersion(f.version, versionOf(reading)); !f.connected || err != nil || order > 0 {
		s.Events <- Event{}
	}
	if f.stop == nil && !f.refused {
		var ctx context.Context
		ctx, f.stop = context.WithCancel(context.Background())
		go c.follow(ctx, Ref(collectionOf(ref)), f)
	}
	return s
}

// Connected reports whether events are arriving. If not, the caller has to poll.
func (s *Subscription) Connected() bool {
	s.feed.mu.Lock()
	defer s.feed.mu.Unlock()
	return s.feed.connected
}

// Close ends the subscription.
func (s *Subscription) Close() {
	f := s.feed
	f.mu.Lock()
	defer f.mu.Unlock()
	if delete(f.subscribers, s); f.idle != nil {
		f.idle.Stop()
	}
	f.idle = time.AfterFunc(lingering, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if len(f.subscribers) == 0 && f.stop != nil {
			f.stop()
			f.stop, f.connected = nil, false
		}
	})
}

// update does nothing for a watch that has been stopped, since another may have started.
func (f *feed) update(ctx context.Context, change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if ctx.Err() == nil {
		change()
	}
}

func (f *feed) deliver(event Event) {
	name := tree.String(event.Object, "metadata", "name")
	for s := range f.subscribers {
		if event.Object == nil || s.name == name {
			select {
			case <-s.Events:
			default:
			}
			s.Events <- event
		}
	}
}

// follow watches until ctx ends, and resumes where it was cut off.
func (c *Cluster) follow(ctx context.Context, ref Ref, f *feed) {
	version, delay := "", Backoff(100*time.Millisecond, 5*time.Second)
	for ctx.Err() == nil {
		var err error
		version, err = c.watch(ctx, ref, version, f)
		refused := apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err)
		f.update(ctx, func() {
			if f.connected {
				f.deliver(Event{}) // so that the subscribers poll meanwhile
			}
			f.connected, f.refused = false, refused
		})
		if refused {
			return
		}
		if apierrors.IsResourceExpired(err) || apierrors.IsGone(err) {
			version = ""
		}
		select {
		case <-ctx.Done():
		case <-time.After(delay()):
		}
	}
}

// watch streams from version, or from now if that is "". It returns the version to resume from.
func (c *Cluster) watch(ctx context.Context, ref Ref, version string, f *feed) (string, error) {
	if version == "" {
		// Without a version, the server would first send every object.
		page, err := c.ListPage(ctx, Query{Ref: ref, Limit: 1, MetadataOnly: true})
		if err != nil {
			return "", err
		}
		version = page.Version
	}
	request, err := c.request(ctx, http.MethodGet, ref)
	if err != nil {
		return "", err
	}
	stream, err := request.Param("watch", "true").Param("allowWatchBookmarks", "true").Param("resourceVersion", version).MaxRetries(0).Stream(ctx)
	if err != nil {
		return version, err
	}
	defer stream.Close()
	f.update(ctx, func() { f.connected, f.version = true, version; f.deliver(Event{}) })

	for decoder := json.NewDecoder(stream); ; {
		var event struct {
			Type   string
			Object json.RawMessage
		}
		var object tree.Object
		if err := decoder.Decode(&event); err != nil {
			return version, err
		}
		if err := kjson.Unmarshal(event.Object, &object); err != nil || event.Type == "ERROR" {
			return "", err // as a rule, the version has expired
		}
		version = versionOf(object)
		f.update(ctx, func() { f.version = version; f.deliver(Event{object, event.Type == "DELETED"}) })
	}
}
