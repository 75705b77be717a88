package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// countRequests counts those in an audit log from an offset on. A watch has two entries.
func countRequests(auditLog string, from int64) (int, error) {
	file, err := os.Open(auditLog)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	if _, err := file.Seek(from, io.SeekStart); err != nil {
		return 0, err
	}
	requests := map[string]bool{}
	for entries := json.NewDecoder(file); ; {
		var entry struct{ AuditID, Verb, Stage string }
		if err := entries.Decode(&entry); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return len(requests), nil
		} else if err != nil {
			return 0, err
		}
		// The end of a watch may belong to an earlier step.
		if entry.Verb != "watch" || entry.Stage == "ResponseStarted" {
			requests[entry.AuditID] = true
		}
	}
}

func fileSize(path string) (int64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// usage is what a process has used so far.
type usage struct {
	cpu  time.Duration
	peak int64 // resident bytes
}

const (
	sampling = 20 * time.Millisecond
	// clockTick is the unit of /proc/PID/stat on every architecture.
	clockTick = 10 * time.Millisecond
)

// followProcess returns the last reading of the process that runs program in dir. The engine starts and
// kills its plugins, so there is no exit status to take the figures from.
func followProcess(program, dir string, done <-chan struct{}) (last usage) {
	program, _ = filepath.EvalSymlinks(program)
	dir, _ = filepath.EvalSymlinks(dir)
	ticker := time.NewTicker(sampling)
	defer ticker.Stop()
	for process := ""; ; {
		select {
		case <-done:
			return last
		case <-ticker.C:
		}
		if process == "" {
			process = findProcess(program, dir)
			continue
		}
		stat, _ := os.ReadFile(filepath.Join(process, "stat"))
		status, _ := os.ReadFile(filepath.Join(process, "status"))
		if now, ok := parseUsage(stat, status); ok {
			last = now
		}
	}
}

func findProcess(program, dir string) string {
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		leadsTo := func(link, want string) bool {
			target, _ := os.Readlink(filepath.Join(process, link))
			return target == want
		}
		if leadsTo("exe", program) && leadsTo("cwd", dir) {
			return process
		}
	}
	return ""
}

// parseUsage fails for a process that has ended.
func parseUsage(stat, status []byte) (usage, bool) {
	const userTime, systemTime = 11, 12 // counted from the end of the name, which may hold spaces
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	_, afterPeak, _ := strings.Cut(string(status), "VmHWM:")
	peak := strings.Fields(afterPeak)
	if len(fields) <= systemTime || len(peak) == 0 {
		return usage{}, false
	}
	user, userErr := strconv.Atoi(fields[userTime])
	system, systemErr := strconv.Atoi(fields[systemTime])
	kib, peakErr := strconv.ParseInt(peak[0], 10, 64)
	return usage{time.Duration(user+system) * clockTick, kib << 10}, errors.Join(userErr, systemErr, peakErr) == nil
}
