package main

import (
	"bytes"
	"io"
	"math"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTheMedianIgnoresAnOutlier(t *testing.T) {
	of := func(counts ...int) float64 {
		var taken samples
		for _, n := range counts {
			taken = append(taken, sample{requests: n})
		}
		return requests.median(taken)
	}
	require.Equal(t, 3.0, of(900, 1, 3))
	require.Equal(t, 2.5, of(900, 1, 3, 2))
	require.True(t, math.IsNaN(of()))
}

func TestAVerdictIsOnTheUnroundedRatio(t *testing.T) {
	require.Equal(t, "0.9×, met", target(0.9, 0.9))
	require.Equal(t, "0.9×, missed", target(0.901, 0.9))
	require.Empty(t, target(math.NaN(), 0.9), "the official provider was left out")
}

func TestEveryContenderGoesFirstOnce(t *testing.T) {
	for round, want := range []string{"abc", "bca", "cab", "abc"} {
		require.Equal(t, want, string(inTurn([]byte("abc"), round)))
	}
}

func TestRequestsAreCountedOnceAndOnlyFromTheOffset(t *testing.T) {
	const earlier = `{"auditID": "1", "verb": "watch", "stage": "ResponseStarted"}` + "\n"
	file := filepath.Join(t.TempDir(), "audit.log")
	require.NoError(t, os.WriteFile(file, []byte(earlier+`{"auditID": "1", "verb": "watch", "stage": "ResponseComplete"}
{"auditID": "2", "verb": "watch", "stage": "ResponseStarted"}
{"auditID": "3", "verb": "get", "stage": "ResponseComplete"}
{"auditID": "2", "verb": "watch", "stage": "ResponseComplete"}
{"auditID": "4", "ve`), 0o600))
	count, err := countRequests(file, int64(len(earlier)))
	require.NoError(t, err)
	require.Equal(t, 2, count)
}

func TestUsageIsReadFromProc(t *testing.T) {
	stat := []byte("77 (a (b) c) S 1 77 77 0 -1 4194560 900 0 0 0 120 30 5 5 20 0 9")
	used, ok := parseUsage(stat, []byte("VmPeak:\t 9999 kB\nVmHWM:\t 2048 kB\nVmRSS:\t 1024 kB\n"))
	require.True(t, ok)
	require.Equal(t, usage{1500 * time.Millisecond, 2 << 20}, used)
	_, ok = parseUsage(stat, []byte("State:\tZ (zombie)\n"))
	require.False(t, ok)
}

func TestTheRelayPassesEverythingOnAndNoSoonerThanAsked(t *testing.T) {
	echo, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer echo.Close()
	go func() {
		if conn, err := echo.Accept(); err == nil {
			_, _ = io.Copy(conn, conn)
		}
	}()
	relay, err := startRelay(echo.Addr().String(), relayDelay)
	require.NoError(t, err)
	defer relay.Close()
	conn, err := net.Dial("tcp", relay.Addr().String())
	require.NoError(t, err)
	defer conn.Close()

	sent, start := bytes.Repeat([]byte("0123456789"), 30_000), time.Now()
	go func() { _, _ = conn.Write(sent) }()
	received := make([]byte, len(sent))
	_, err = io.ReadFull(conn, received)
	require.NoError(t, err)
	require.Equal(t, sent, received)
	require.GreaterOrEqual(t, time.Since(start), relayDelay)
}
