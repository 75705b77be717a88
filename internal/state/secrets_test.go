package state_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/testkit"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

func requireMarks(t *testing.T, d state.Document, want map[string]bool) {
	t.Helper()
	for path, secret := range want {
		require.Equal(t, secret, d.Secrets.Cover(testkit.Path(path)), path)
	}
}

func TestASecretInputMarksTheOutputAndItsWholeList(t *testing.T) {
	d := document("{spec: {token: hunter2-token, user: admin, env: [{v: open}, {v: hunter2-env}]}}", "spec.token", "spec.env[1].v")
	requireMarks(t, encode(state.Record{Object: state.Document{Object: d.Object}, Sent: d}), map[string]bool{
		"spec.token": true, "spec.env": true, "spec.user": false,
		"__inputs.spec.token": true, "__inputs.spec.env": true, "__inputs.spec.user": false,
	})
}

func TestASecretsDataIsAlwaysMarkedAndItsOtherMarksAreKept(t *testing.T) {
	d := document("{apiVersion: v1, kind: Secret, type: Opaque, data: {k: YQ==}, metadata: {labels: {a: hidden}}}", "metadata.labels.a")
	requireMarks(t, encode(state.Record{Object: state.Document{Object: d.Object}, Sent: d}), map[string]bool{
		"data": true, "__inputs.data": true, "metadata.labels.a": true, "type": false,
	})
	require.Empty(t, document("{apiVersion: example.com/v1, kind: Secret, data: {k: v}}").WithSecretData().Secrets)
}

func TestInputsThatAreSecretAsAWholeStaySecret(t *testing.T) {
	record := decode(t, document("{__inputs: {a: 1, b: 2}}", "__inputs"), state.Document{})
	requireMarks(t, record.Sent, map[string]bool{"a": true, "b": true})
}

func TestTheReceiptAndCopiesAreSecretWhereTheirValueIs(t *testing.T) {
	record := state.Record{
		Sent:   document("{spec: {token: hunter2-token, image: web}}", "spec.token"),
		Object: document("{spec: {token: rewritten, image: mirror/web}, status: {url: 'db://u:hunter2-token@host', phase: Up}}"),
		Receipt: &plan.Receipt{Exceptions: []plan.Exception{
			{Path: testkit.Path("spec.token"), Value: "rewritten"},
			{Path: testkit.Path("spec.image"), Value: "mirror/web"},
			{Path: testkit.Path("spec.args"), Value: []any{"--token=hunter2-token"}},
		}},
		Unfinished: "the server refused hunter2-token",
	}
	for range 2 { // a refresh decodes and encodes again
		outputs := encode(record)
		requireMarks(t, outputs, map[string]bool{
			"status.url": true, "status.phase": false, "__plumbline.unfinished": true, "__plumbline.format": false,
			"__plumbline.exceptions[0].value": true, "__plumbline.exceptions[1].value": false, "__plumbline.exceptions[2].value[0]": true,
		})
		record = decode(t, outputs, state.Document{})
	}
}

func TestExposesFindsAValueThatHasSinceBecomeSecret(t *testing.T) {
	open, marked := document("{a: one}"), document("{a: one}", "a")
	require.True(t, state.Record{Object: open, Sent: marked}.Exposes(marked))
	require.True(t, state.Record{Object: marked, Sent: open}.Exposes(marked))
	require.False(t, state.Record{Object: marked, Sent: marked}.Exposes(marked))
	require.False(t, state.Record{Object: open, Sent: open}.Exposes(document("{a: one, b: new}", "b")))
}

func TestTheRedactorMasksSecretsAndNothingElse(t *testing.T) {
	redactor := state.NewRedactor(
		document(`{name: shop, s: {user: shop, short: abc, pin: 4711, empty: "", pem: "first-line\nsecond-line\n"}}`, "s"),
		document("{old: former-password}", "old"))
	for text, want := range map[string]string{
		"got abc, not abcdef":        "got [secret], not abcdef",
		"pin=4711":                   "pin=[secret]",
		"near second-line":           "near [secret]",
		"was Xformer-passwordX":      "was X[secret]X",
		"Deployment shop is invalid": "Deployment shop is invalid", // it is in the open anyway
	} {
		require.Equal(t, want, redactor.Redact(text))
		require.Equal(t, want != text, redactor.Finds(text), text)
	}
}

func TestTheRedactorLetsNoSpellingOfASecretThrough(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`[A-Z0-9][A-Za-z0-9 "\\<&é\n\t/+=]{0,20}[A-Z0-9]`).Draw(t, "secret")
		encoded := base64.StdEncoding.EncodeToString([]byte(secret))
		asJSON, err := json.Marshal(secret)
		require.NoError(t, err)
		// A Secret's data holds the base64 form, any other field the plain one.
		stored := rapid.SampledFrom([]string{secret, encoded}).Draw(t, "stored")
		redactor := state.NewRedactor(state.Document{Object: tree.Object{"key": stored}, Secrets: testkit.Paths("key")})
		for _, spelling := range []string{secret, encoded, fmt.Sprintf("%q", secret), string(asJSON)} {
			redacted := redactor.Redact("invalid value: " + spelling + ", twice (" + spelling + ")")
			require.Equal(t, "invalid value: [secret], twice ([secret])", strings.ReplaceAll(redacted, `"`, ""))
		}
	})
}

func TestOverlappingSecretsAreBothMasked(t *testing.T) {
	redactor := state.NewRedactor(document("{a: prefix-shared, b: shared-tail}", "a", "b"))
	require.NotContains(t, redactor.Redact("prefix-shared-tail"), "tail")
}

func TestASecretInsideALongerBase64ValueIsMarked(t *testing.T) {
	redactor := state.NewRedactor(document("{password: hunter2-token}", "password"))
	require.True(t, redactor.Finds("Basic dXNlcjpodW50ZXIyLXRva2Vu")) // user:hunter2-token
}

func TestAShortSecretAfterAnEscapeIsMasked(t *testing.T) {
	redactor := state.NewRedactor(document("{password: hunter2}", "password"))
	require.NotContains(t, redactor.Redact(`"user\nhunter2"`), "hunter2")
}
