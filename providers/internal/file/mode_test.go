package file

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"
)

func TestSymbolicModesAgreeWithPuppet(t *testing.T) {
	testenv.Programs(t, "ruby", "puppet")
	random := rand.New(rand.NewPCG(1, 1))
	pick := func(from string, least, most int) (text string) {
		for range least + random.IntN(most-least+1) {
			text += string(from[random.IntN(len(from))])
		}
		return text
	}
	var questions, answers []string
	for range 3000 {
		var clauses []string
		for range 1 + random.IntN(3) {
			clauses = append(clauses, pick("ugoa", 0, 2)+pick("-=+", 1, 1)+pick("-=+rrwwxxstXugo", 0, 4))
		}
		m, current, isFolder := mode(strings.Join(clauses, ",")), random.IntN(0o10000), random.IntN(2) == 0
		bits, err := m.applyTo(current, isFolder)
		if err != nil {
			bits = -1
		}
		questions, answers = append(questions, fmt.Sprint(m, " ", current, isFolder)), append(answers, fmt.Sprint(bits))
	}
	oracle := exec.Command("ruby", "-rpuppet", "-ne", `BEGIN { include Puppet::Util::SymbolicFileMode }
		mode, current, folder = $_.split
		puts((symbolic_mode_to_int(mode, current.to_i, folder == 'true') rescue -1))`)
	oracle.Stdin = strings.NewReader(strings.Join(questions, "\n"))
	output, err := oracle.Output()
	wanted := strings.Fields(string(output))
	if err != nil || len(wanted) != len(answers) {
		t.Fatalf("%v, with %d answers", err, len(wanted))
	}
	for i, want := range wanted {
		if answers[i] != want {
			t.Errorf("%s: got %s, want %s", questions[i], answers[i], want)
		}
	}
}
