package state

import (
	"encoding/base64"
	"encoding/json"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/plumbline-dev/plumbline/internal/tree"
)

// Mask stands for a secret value in text.
const Mask = "[secret]"

// distinctive is the length from which a secret is masked even inside a longer word.
const distinctive = 8

// Redactor finds the secret values of some documents in other text, in the spellings that a server
// echoes them in: plain, base64, quoted, and line by line.
type Redactor struct {
	needles func() []string
}

// NewRedactor covers the secrets of all the documents. A value that current also holds in the
// open, such as a user name that is the object's name too, is no secret.
func NewRedactor(current Document, others ...Document) *Redactor {
	return &Redactor{needles: sync.OnceValue(func() []string {
		public := map[string]bool{"": true}
		var needles []string
		for i, doc := range append([]Document{current}, others...) {
			tree.Leaves(doc.Object, nil, func(path tree.Path, leaf any) {
				if doc.Secrets.Cover(path) {
					needles = append(needles, spellings(leafText(leaf))...)
				} else if i == 0 {
					public[leafText(leaf)] = true
				}
				for _, step := range path {
					public[step.Name] = true
				}
			})
		}
		needles = slices.DeleteFunc(needles, func(needle string) bool { return public[needle] })
		slices.Sort(needles)
		return slices.Compact(needles)
	})}
}

// With returns a redactor that also covers other's secrets.
func (r *Redactor) With(other *Redactor) *Redactor {
	return &Redactor{needles: sync.OnceValue(func() []string { return slices.Concat(r.needles(), other.needles()) })}
}

func leafText(leaf any) string {
	if number, ok := tree.Number(leaf); ok {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	text, _ := leaf.(string)
	return text
}

func spellings(secret string) []string {
	plain := []string{secret}
	if decoded, err := base64.StdEncoding.DecodeString(secret); err == nil && utf8.Valid(decoded) {
		plain = append(plain, string(decoded))
	}
	var all []string
	for _, text := range plain {
		asJSON, _ := json.Marshal(text)
		quoted := unwrapped(strconv.Quote(text))
		all = append(all, text, strings.TrimSpace(text), quoted, unwrapped(strconv.Quote(quoted)), unwrapped(string(asJSON)),
			base64.StdEncoding.EncodeToString([]byte(text)))
		all = append(all, withinBase64(text)...)
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); len(line) >= distinctive {
				all = append(all, line, unwrapped(strconv.Quote(line)))
			}
		}
	}
	return all
}

func unwrapped(quoted string) string { return quoted[1 : len(quoted)-1] }

// withinBase64 returns what a secret leaves in the base64 of a longer text, at each of the three alignments.
func withinBase64(secret string) []string {
	var traces []string
	for skip := 0; skip < 3 && len(secret) > distinctive; skip++ {
		whole := secret[skip:]
		traces = append(traces, base64.StdEncoding.EncodeToString([]byte(whole[:len(whole)/3*3])))
	}
	return traces
}

// Redact masks every secret in text.
func (r *Redactor) Redact(text string) string {
	hidden := make([]bool, len(text))
	for _, needle := range r.needles() {
		for start := range occurrences(text, needle) {
			for i := range len(needle) {
				hidden[start+i] = true
			}
		}
	}
	var out strings.Builder
	for i := range len(text) {
		if !hidden[i] {
			out.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			out.WriteString(Mask)
		}
	}
	return out.String()
}

// Finds reports whether text holds a secret.
func (r *Redactor) Finds(text string) bool {
	for _, needle := range r.needles() {
		for range occurrences(text, needle) {
			return true
		}
	}
	return false
}

// Holds reports whether text is a part of some secret.
func (r *Redactor) Holds(text string) bool {
	return slices.ContainsFunc(r.needles(), func(needle string) bool { return strings.Contains(needle, text) })
}

// escapeAtEnd matches text whose last letter or digit only spells a character, as in \n.
var escapeAtEnd = regexp.MustCompile(`\\([a-z]|u[0-9a-f]{4}|x[0-9a-f]{2})$`)

// occurrences yields a short needle's position only where it stands as a word of its own.
func occurrences(text, needle string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := 0; ; i++ {
			offset := strings.Index(text[i:], needle)
			if offset < 0 {
				return
			}
			i += offset
			before, _ := utf8.DecodeLastRuneInString(text[:i])
			after, _ := utf8.DecodeRuneInString(text[i+len(needle):])
			joined := inWord(after) || inWord(before) && !escapeAtEnd.MatchString(text[max(0, i-6):i])
			if (len(needle) >= distinctive || !joined) && !yield(i) {
				return
			}
		}
	}
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
