package agent

import (
	"crypto/tls"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestOnlyTrapsAreTakenOut(t *testing.T) {
	same, other := strings.Repeat("a", len(trap)), strings.Repeat("b", len(trap))
	now := trap + same + other + trap + same + trap + trap
	want := []int{0, 5 * len(trap), 6 * len(trap)}
	if got := breakpoints([]byte(strings.Repeat(same, 7)), []byte(now)); !slices.Equal(got, want) {
		t.Errorf("breakpoints at %v, want %v", got, want)
	}
}

func TestOnlyTheKeyOpensAnAgent(t *testing.T) {
	t.Chdir(t.TempDir())
	meeting, err := NewMeeting()
	if err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(string(meeting)); err != nil || info.Mode().Perm() != 0o700 {
		t.Fatalf("the folder is not private: %v, %v", info, err)
	}
	go func() {
		if prompt, err := meeting.accept(Card{PID: 1}); err == nil {
			io.WriteString(prompt, "in")
			prompt.Close()
		}
	}()
	var cards []Card
	for ; len(cards) == 0; cards = meeting.TakeCards() {
		time.Sleep(time.Millisecond)
	}
	if !strings.HasPrefix(cards[0].Address, "127.0.0.1:") {
		t.Fatalf("the agent is at %s", cards[0].Address)
	}
	other, _ := NewMeeting()
	otherKey, _, _ := other.credentials()
	for _, keys := range [][]tls.Certificate{nil, otherKey.Certificates} {
		if connection, err := tls.Dial("tcp", cards[0].Address, &tls.Config{InsecureSkipVerify: true, Certificates: keys}); err == nil {
			if said, _ := io.ReadAll(connection); len(said) > 0 {
				t.Fatalf("with %d other keys the agent says %q", len(keys), said)
			}
		}
	}
	connection, err := meeting.Dial(t.Context(), cards[0])
	if err != nil {
		t.Fatal(err)
	}
	if said, _ := io.ReadAll(connection); string(said) != "in" {
		t.Errorf("with the key the agent says %q", said)
	}
}
