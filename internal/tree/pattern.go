package tree

import "slices"

// Wildcard, as a pattern's field name, matches every field and every item.
const Wildcard = "*"

// Pattern is a path that may hold wildcards. It covers what lies at or below its matches.
type Pattern Path

// Patterns is a union of patterns.
type Patterns []Pattern

// Below returns the patterns as seen from the value that step selects.
func (ps Patterns) Below(step Step) Patterns {
	var below Patterns
	for _, p := range ps {
		switch {
		case len(p) == 0:
			return Patterns{p}
		case p[0].Name == Wildcard || Path(p[:1]).HasPrefix(Path{step}):
			below = append(below, p[1:])
		}
	}
	return below
}

// CoverAll reports whether the patterns cover the whole value that they are seen from.
func (ps Patterns) CoverAll() bool {
	return slices.ContainsFunc(ps, func(p Pattern) bool { return len(p) == 0 })
}

// Cover reports whether path is at or below a match.
func (ps Patterns) Cover(path Path) bool {
	for _, step := range path {
		ps = ps.Below(step)
	}
	return ps.CoverAll()
}

// Widened returns the patterns without their trailing wildcards, so that args[*] covers the list's length too.
func (ps Patterns) Widened() Patterns {
	widened := make(Patterns, len(ps))
	for i, p := range ps {
		for len(p) > 1 && p[len(p)-1].Name == Wildcard {
			p = p[:len(p)-1]
		}
		widened[i] = p
	}
	return widened
}
