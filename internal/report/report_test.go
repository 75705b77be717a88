package report_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/plumbline-dev/plumbline/internal/ownership"
	"github.com/plumbline-dev/plumbline/internal/plan"
	"github.com/plumbline-dev/plumbline/internal/report"
	"github.com/plumbline-dev/plumbline/internal/state"
	"github.com/plumbline-dev/plumbline/internal/testkit"
	"github.com/plumbline-dev/plumbline/internal/tree"
)

var now = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func drift(path, live, declared string) plan.Finding {
	return plan.Finding{Path: testkit.Path(path), Live: testkit.Value(live), Declared: testkit.Value(declared), Repair: true}
}

// messages words a plan for a program whose secret is at spec.token.
func messages(p plan.Plan, secret string, marks ...string) []report.Message {
	inputs := state.Document{Object: tree.Object{"spec": tree.Object{"token": secret}}, Secrets: testkit.Paths(append(marks, "spec.token")...)}
	live := testkit.Object("metadata: {finalizers: [example.com/hold]}")
	return report.Report{Object: "Deployment shop/web", Plan: &p, Live: live, Secrets: inputs.Secrets, Redactor: state.NewRedactor(inputs)}.Messages(now)
}

// warning returns the lines of the plan's only message.
func warning(t require.TestingT, p plan.Plan, secret string, marks ...string) []string {
	all := messages(p, secret, marks...)
	require.Len(t, all, 1)
	require.True(t, all[0].Warning)
	return strings.Split(all[0].Text, "\n  ")
}

func found(findings ...plan.Finding) plan.Plan { return plan.Plan{Findings: findings} }

func TestDriftIsOneMessageThatSaysWhoAndWhen(t *testing.T) {
	image := drift("spec.template.spec.containers[name=web].image", "web:2", "web:1")
	image.By = ownership.Manager{Name: "kubectl-set", Time: now.Add(-3 * time.Hour)}
	require.Equal(t, []report.Message{{Warning: true, Text: `drift in Deployment shop/web
  spec.template.spec.containers[name=web].image: "web:2" -> "web:1" (kubectl-set, 3h ago)
  metadata.labels.team: removed -> "payments"`}}, messages(found(image, drift("metadata.labels.team", "", "payments")), ""))
}

func TestThereIsNothingToSayWithoutDrift(t *testing.T) {
	require.Empty(t, messages(plan.Plan{Edits: []plan.Edit{{Path: testkit.Path("spec.replicas")}}}, ""))
	require.Empty(t, messages(plan.Plan{Fate: plan.Unread}, ""), "the run warns of that once")
}

func TestAFindingThatIsNotRepairedSaysWhy(t *testing.T) {
	for verdict, want := range map[plan.Verdict][]string{
		plan.Shared:       {"shared fields in Deployment shop/web", "size: 5, declared 2 (them); shared, so left alone"},
		plan.Drifted:      {"drift in Deployment shop/web", "size: 5, declared 2 (them); not repaired under driftPolicy: warn"},
		plan.Irreversible: {"drift in Deployment shop/web", "size: 5, declared 2 (them); the server cannot undo this, so update the program"},
		plan.Added:        {"drift in Deployment shop/web", "size: added by hand (them); left alone"},
	} {
		finding := drift("size", "5", "2")
		finding.Verdict, finding.Repair, finding.By.Name = verdict, false, "them"
		require.Equal(t, want, warning(t, found(finding), ""))
	}
}

func TestAFateSaysWhatHappensNext(t *testing.T) {
	for want, p := range map[string]plan.Plan{
		"deleted; it will be created again":             {Fate: plan.Deleted, Restore: true},
		"deleted; not repaired under driftPolicy: warn": {Fate: plan.Deleted},
		`held by the finalizers ["example.com/hold"]`:   {Fate: plan.Terminating, Restore: true},
		"will be taken over":                            {Fate: plan.Recreated, Restore: true},
		"pulumi up --refresh":                           {Fate: plan.NotFound},
	} {
		require.Contains(t, warning(t, p, "")[1], want)
	}
	require.Equal(t, []report.Message{{Text: "Deployment shop/web has finished and is gone; it is not run again"}},
		messages(plan.Plan{Fate: plan.Finished}, ""))
}

func TestAnUnknownWarnsOfAReplacementUnlessOneIsCertain(t *testing.T) {
	p := plan.Plan{Edits: []plan.Edit{{Path: testkit.Path("spec.selector"), Effect: plan.MayReplace}}}
	require.Contains(t, warning(t, p, "")[0], "may be replaced: spec.selector is not known yet")
	p.Edits = append(p.Edits, plan.Edit{Effect: plan.Replaces})
	require.Empty(t, messages(p, ""))
}

func TestAnAtomicValueIsNarrowedToWhatDiffers(t *testing.T) {
	for want, finding := range map[string]plan.Finding{
		`rules[1].host: "c" -> "b"`:     drift("rules", "[{host: a, defaulted: 1}, {host: c}]", "[{host: a}, {host: b}]"),
		`selector.extra: "b" -> absent`: drift("selector", "{app: a, extra: b}", "{app: a}"),
		`args: ["a","<b>"] -> ["a"]`:    drift("args", "[a, <b>]", "[a]"),
	} {
		require.Equal(t, []string{want}, warning(t, found(finding), "")[1:])
	}
}

func TestALongValueIsCutAroundTheDifference(t *testing.T) {
	padding := strings.Repeat("é", 300)
	line := warning(t, found(drift("text", padding+"LIVE"+padding, padding+"OURS"+padding)), "")[1]
	require.Regexp(t, `^text: …é+LIVEé+… -> …é+OURSé+…$`, line)
	require.Less(t, len([]rune(line)), 200)
}

func TestAWreckedObjectIsCutShortWithRepairsFirst(t *testing.T) {
	added := slices.Repeat([]plan.Finding{{Path: testkit.Path("extra"), Verdict: plan.Added}}, 29)
	lines := warning(t, found(append(added, drift("size", "5", "2"))...), "")
	require.Equal(t, "size: 5 -> 2", lines[1])
	require.Equal(t, []string{"and 10 more"}, lines[21:])
}

func TestBothSidesOfASecretFieldAreMasked(t *testing.T) {
	for want, finding := range map[string]plan.Finding{
		"spec.token: [secret] -> [secret]":  drift("spec.token", "typed-by-hand", "declared"),
		"spec.token: removed -> [secret]":   drift("spec.token", "", "declared"),
		"spec: removed -> [secret]":         drift("spec", "", "{token: declared}"),
		"list[0].arg: [secret] -> [secret]": drift("list", "[{arg: moved-secret}, {arg: b}]", "[{arg: a}, {arg: b}]"),
	} {
		require.Equal(t, []string{want}, warning(t, found(finding), "", "list[1].arg")[1:])
	}
}

func TestAStraysValueIsNeverShown(t *testing.T) {
	stray := drift("data.lost", "never-marked", "")
	stray.Verdict = plan.Stray
	require.Equal(t, "data.lost: left by an update that did not finish; it will be removed", warning(t, found(stray), "")[1])
}

func TestNoPartOfACopiedSecretSurvivesShortening(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`[X-Z][X-Z"<\n]{6,90}[X-Z]`).Draw(t, "secret")
		padding := strings.Repeat("a", rapid.IntRange(0, 100).Draw(t, "padding"))
		finding := plan.Finding{Path: testkit.Path("note"), Live: padding + secret + padding, Declared: padding, Repair: true}
		require.NotRegexp(t, "[X-Z]", warning(t, found(finding), secret)[1])
	})
}

func TestPlainDisarmsTerminalMarkup(t *testing.T) {
	require.Equal(t, `\x1b[2J\r\u202e<{ %fg 1%}>`+"é\n\t", report.Plain("\x1b[2J\r\u202e<{%fg 1%}>é\n\t"))
}

func TestAShortSecretOnItsOwnLineIsMasked(t *testing.T) {
	finding := plan.Finding{Path: testkit.Path("data.conf"), Live: "user\nhunter2", Declared: "user", Repair: true}
	require.NotContains(t, warning(t, found(finding), "hunter2")[1], "hunter2")
}
