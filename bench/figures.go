package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// sample is one run of one command.
type sample struct {
	wall           time.Duration
	plugin, engine usage
	requests       int
	state, binary  int64 // sizes of files
}

type samples []sample

type series struct{ step, contender string }

type results map[series]samples

func (r results) add(step, contender string, s sample) {
	r[series{step, contender}] = append(r[series{step, contender}], s)
}

// metric is a figure of a sample, in the unit that format names.
type metric struct {
	format string
	of     func(sample) float64
}

var (
	wall       = metric{"%.2f s", func(s sample) float64 { return s.wall.Seconds() }}
	pluginCPU  = metric{"%.2f s", func(s sample) float64 { return s.plugin.cpu.Seconds() }}
	engineCPU  = metric{"%.2f s", func(s sample) float64 { return s.engine.cpu.Seconds() }}
	peak       = metric{"%.0f MiB", func(s sample) float64 { return float64(s.plugin.peak) / (1 << 20) }}
	requests   = metric{"%.0f", func(s sample) float64 { return float64(s.requests) }}
	stateSize  = metric{"%.0f kB", func(s sample) float64 { return float64(s.state) / 1e3 }}
	binarySize = metric{"%.0f MB", func(s sample) float64 { return float64(s.binary) / 1e6 }}
)

// median is NaN for what was not measured.
func (m metric) median(taken samples) float64 {
	if len(taken) == 0 {
		return math.NaN()
	}
	var values []float64
	for _, s := range taken {
		values = append(values, m.of(s))
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func (m metric) show(taken samples) string { return figure(m.format, m.median(taken)) }

func figure(format string, value float64) string {
	if math.IsNaN(value) {
		return ""
	}
	return fmt.Sprintf(format, value)
}

func ratio(times float64) string { return figure("%.2f×", times) }

// target says whether a ratio is within its goal, if there is one.
func target(ratio, goal float64) string {
	switch {
	case goal == 0 || math.IsNaN(ratio):
		return ""
	case ratio > goal:
		return fmt.Sprintf("%v×, missed", goal)
	}
	return fmt.Sprintf("%v×, met", goal)
}

// table's first row is its heading.
type table struct {
	title string
	rows  [][]string
}

func (t *table) add(cells ...string) { t.rows = append(t.rows, cells) }

func (t table) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "### %s\n\n", t.title)
	for i, row := range t.rows {
		fmt.Fprintf(&text, "| %s |\n", strings.Join(row, " | "))
		if i == 0 {
			fmt.Fprintf(&text, "|%s\n", strings.Repeat("---|", len(row)))
		}
	}
	return text.String()
}
