package drift

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/plumbline-dev/plumbline/internal/report"
)

// JSON escapes every character that a terminal might act on.
func (r Result) JSON() string {
	text, _ := json.MarshalIndent(r, "", "  ") // it holds JSON values only
	var out strings.Builder
	for _, char := range string(text) {
		if char == '\n' || unicode.IsGraphic(char) {
			out.WriteRune(char)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, char) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String() + "\n"
}

func (s Summary) String() string {
	text := fmt.Sprintf("%s: %d drifted, %d clean", count(s.Objects, "object"), s.Drifted, s.Clean)
	if s.Unchecked > 0 {
		text += fmt.Sprintf(", %d not fully checked", s.Unchecked)
	}
	return text
}

var labels = map[report.Kind]string{report.Added: "added by hand", report.Recreated: "deleted and made again"}

func label(c report.Change) string { return cmp.Or(labels[c.Kind], string(c.Kind)) }

// gap is one reason, with all that it kept from being checked.
type gap struct {
	message string
	what    []string
}

func (r Result) gaps() []gap {
	var gaps []gap
	for _, o := range r.Objects {
		for _, u := range o.Unchecked {
			i := slices.IndexFunc(gaps, func(g gap) bool { return g.message == u.Message })
			if i < 0 {
				i, gaps = len(gaps), append(gaps, gap{message: u.Message})
			}
			gaps[i].what = append(gaps[i].what, strings.TrimSpace(o.String()+" "+u.Path))
		}
	}
	return gaps
}

// The terminal's codes.
const (
	bold   = "1"
	red    = "31"
	yellow = "33"
)

// Text is for a person.
func (r Result) Text(now time.Time, colour bool) string {
	var out strings.Builder
	paint := func(code, text string) string {
		if text = report.Line(text); colour {
			return "\x1b[" + code + "m" + text + "\x1b[0m"
		}
		return text
	}
	for _, o := range r.Objects {
		if len(o.Changes) == 0 {
			continue
		}
		fmt.Fprintln(&out, paint(bold, o.String()))
		for _, c := range o.Changes {
			fmt.Fprintf(&out, "  %s%s\n", paint(map[bool]string{true: red, false: yellow}[c.Drift], label(c)), report.Line(details(c, now)))
			if c.IgnoreChanges != "" {
				fmt.Fprintf(&out, "    to leave it to them: ignoreChanges: [%s]\n", report.Line(quoted(c.IgnoreChanges)))
			}
		}
		out.WriteString("\n")
	}
	for _, g := range r.gaps() {
		fmt.Fprintln(&out, paint(yellow, "Not checked: "+g.message))
		for _, what := range g.what {
			fmt.Fprintln(&out, " ", report.Line(what))
		}
		out.WriteString("\n")
	}
	return out.String() + paint(bold, r.Summary.String()) + "\n"
}

// quoted spares a path with a quoted key its backslashes.
func quoted(path string) string {
	if strings.Contains(path, `"`) && !strings.Contains(path, "'") {
		return "'" + path + "'"
	}
	return strconv.Quote(path)
}

func details(c report.Change, now time.Time) string {
	if c.Path == "" {
		return ""
	}
	var parts []string
	live, declared := c.Values()
	if live != "" {
		parts = append(parts, "live "+live)
	}
	if declared != "" {
		parts = append(parts, "declared "+declared)
	}
	return " " + c.Path + ": " + strings.Join(parts, ", ") + report.Attribution(c.Manager, c.Time, now)
}

// Markdown is for a pull request. Whatever comes from a cluster is in a code span.
func (r Result) Markdown() string {
	var out strings.Builder
	fmt.Fprintf(&out, "### Kubernetes drift\n\n%s.\n", r.Summary)
	header := "\n| Object | Change | Field | Live | Declared | By |\n|---|---|---|---|---|---|\n"
	for _, o := range r.Objects {
		for _, c := range o.Changes {
			what, by := label(c), cell(c.Manager)
			if c.IgnoreChanges != "" {
				what += "; ignoreChanges " + cell(c.IgnoreChanges)
			}
			if !c.Time.IsZero() {
				by += ", " + c.Time.UTC().Format("2006-01-02 15:04 UTC")
			}
			live, declared := c.Values()
			fmt.Fprintf(&out, "%s| %s | %s | %s | %s | %s | %s |\n", header, cell(o.String()), what, cell(c.Path), cell(live), cell(declared), by)
			header = ""
		}
	}
	for _, g := range r.gaps() {
		fmt.Fprintf(&out, "\n**Not checked:** %s\n\n", code(g.message))
		for _, what := range g.what {
			fmt.Fprintf(&out, "- %s\n", code(what))
		}
	}
	return out.String()
}

var backticks = regexp.MustCompile("`+")

// code fences text with more backticks than it has in a row.
func code(text string) string {
	if text == "" {
		return ""
	}
	fence, padding := "`", ""
	for _, run := range backticks.FindAllString(text, -1) {
		fence, padding = max(fence, run+"`"), " "
	}
	return fence + padding + report.Line(text) + padding + fence
}

// cell is code for a table, where a bar ends a cell even in a code span. Renderers disagree about
// an escaped bar after a backslash, so it is spelled as JSON would spell it.
func cell(text string) string { return code(strings.ReplaceAll(text, "|", `\u007c`)) }
