package state

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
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
	needles func() []string // longest first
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
		slices.SortFunc(needles, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
		return slices.Compact(needles)
	})}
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
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); len(line) >= distinctive {
				all = append(all, line, unwrapped(strconv.Quote(line)))
			}
		}
	}
	return all
}

func unwrapped(quoted string) string { return quoted[1 : len(quoted)-1] }

// Redact masks every secret in text.
func (r *Redactor) Redact(text string) string {
	parts := []string{text} // what lies between the masks
	for _, needle := range r.needles() {
		var split []string
		for _, part := range parts {
			split = append(split, splitAround(part, needle)...)
		}
		parts = split
	}
	return strings.Join(parts, Mask)
}

// Finds reports whether text holds a secret.
func (r *Redactor) Finds(text string) bool {
	return slices.ContainsFunc(r.needles(), func(needle string) bool { return len(splitAround(text, needle)) > 1 })
}

// splitAround splits at a short needle only where it stands as a word of its own.
func splitAround(text, needle string) []string {
	var parts []string
	start := 0
	for from := 0; ; {
		i := strings.Index(text[from:], needle)
		if i < 0 {
			return append(parts, text[start:])
		}
		i += from
		before, _ := utf8.DecodeLastRuneInString(text[:i])
		after, _ := utf8.DecodeRuneInString(text[i+len(needle):])
		if len(needle) < distinctive && (inWord(before) || inWord(after)) {
			from = i + 1
			continue
		}
		parts = append(parts, text[start:i])
		start, from = i+len(needle), i+len(needle)
	}
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
